#pragma once

#include <cstdarg>
#include <cstdio>
#include <stdexcept>

namespace amdsim {

// What ends a kernel: a mistake of its own, or something that the interpreter doesn't model.
struct Fault : std::runtime_error {
    using runtime_error::runtime_error;
};

[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] inline void fault(const char *format, ...) {
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    throw Fault(text);
}

} // namespace amdsim
