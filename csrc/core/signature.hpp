// Reports a user's kernel's parameters as the compiler sees them, in hiplet_parameter's layout.
#ifndef HL_CORE_SIGNATURE_HPP
#define HL_CORE_SIGNATURE_HPP

#include <hiplet/device/prelude.h>

namespace hiplet::signature {

enum Kind { scalar, const_pointer, pointer, structure };
enum Code { signed_integer, unsigned_integer, floating, opaque, boolean = 6 };

struct Parameter {
    i32 kind, bytes;
    u8 code, bits;
    u16 lanes;
};

template <class T> struct Element {
    static constexpr int code = opaque, bits = 8, lanes = sizeof(T);
};
template <class T> struct Element<volatile T> : Element<T> {};
template <> struct Element<void> { static constexpr int code = opaque, bits = 8, lanes = 0; };

#define HL_ELEMENT(T, its_code) \
    template <> struct Element<T> { \
        static constexpr int code = its_code, bits = 8 * sizeof(T), lanes = 1; \
    };
#define HL_INTEGERS(T) HL_ELEMENT(signed T, signed_integer) HL_ELEMENT(unsigned T, unsigned_integer)
HL_INTEGERS(char)
HL_INTEGERS(short)
HL_INTEGERS(int)
HL_INTEGERS(long)
HL_INTEGERS(long long)
HL_ELEMENT(char, signed_integer)
HL_ELEMENT(bool, boolean)
HL_ELEMENT(float, floating)
HL_ELEMENT(double, floating)

// A handle's class names its own kind, and the type of the elements behind it.
template <class T, class = void> struct Of : Element<T> {
    static constexpr int kind = Element<T>::code == opaque ? structure : scalar;
};
template <class T> struct Of<T, decltype(void(T::parameter_kind))> : Element<typename T::Element> {
    static constexpr int kind = T::parameter_kind;
};
template <class T> struct Of<T *> : Element<T> { static constexpr int kind = pointer; };
template <class T> struct Of<const T *> : Element<T> { static constexpr int kind = const_pointer; };

template <class T> constexpr bool is_reference = false;
template <class T> constexpr bool is_reference<T &> = true;

template <class Function> struct Signature {
    static_assert(!sizeof(Function *), "a kernel must be a function that returns void");
};
template <class... P> struct Signature<void(P...)> {
    // The list ends at a parameter of no bytes.
    HIPLET_FN static void write(Parameter *to) {
        ((*to++ = {Of<P>::kind, sizeof(P), Of<P>::code, Of<P>::bits, Of<P>::lanes}), ...);
        *to = {};
    }
    static_assert(!(is_reference<P> || ...), "a kernel can't take a reference");
    static_assert(sizeof...(P) < 128, "a kernel takes at most 127 parameters");
};

} // namespace hiplet::signature

#endif
