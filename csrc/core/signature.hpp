// Reports a user's kernel's parameters as the compiler sees them, in hl_signature's layout.
#ifndef HL_CORE_SIGNATURE_HPP
#define HL_CORE_SIGNATURE_HPP

#include <hiplet/device/prelude.h>

struct __half;

namespace hiplet::signature {

enum Kind { scalar, const_pointer, pointer, structure };
enum Code { signed_integer, unsigned_integer, floating, opaque, boolean = 6 };

struct Dtype {
    u8 code, bits;
    u16 lanes;
};

constexpr int max_parameters = 128;

struct Description {
    struct {
        i32 kind, bytes;
        Dtype dtype;
    } parameters[max_parameters];
    Dtype components[max_parameters];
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
template <> struct Element<__half> { static constexpr int code = floating, bits = 16, lanes = 1; };

// The size of a member, if the struct has it and it is a Component.
#define HL_MEMBER_BYTES(member) \
    template <class T, class Component, class = Component> constexpr int member##_bytes = 0; \
    template <class T, class Component> \
    constexpr int member##_bytes<T, Component, decltype(T::member)> = sizeof(Component);
HL_MEMBER_BYTES(y)
HL_MEMBER_BYTES(z)
HL_MEMBER_BYTES(w)

// A vector is a struct of nothing but x, and perhaps y, z and w, all of one type.
template <class T, class = void> struct Vector { static constexpr int code = 0, bits = 0; };
template <class T> struct Vector<T *, decltype(void(sizeof(T::x)))> {
    using X = decltype(T::x);
    static constexpr bool is_vector =
        sizeof(T) == sizeof(X) + y_bytes<T, X> + z_bytes<T, X> + w_bytes<T, X>;
    static constexpr int code = Element<X>::code, bits = is_vector ? Element<X>::bits : 0;
};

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
    HIPLET_FN static void write(Description *) {}
};
template <class... P> struct Signature<void(P...)> {
    // The description starts zeroed, so its list ends at a parameter of no bytes.
    HIPLET_FN static void write(Description *to) {
        [[maybe_unused]] int i = 0;
        ((to->parameters[i] = {Of<P>::kind, sizeof(P), {Of<P>::code, Of<P>::bits, Of<P>::lanes}},
          to->components[i++] = {Vector<P>::bits ? Vector<P>::code : opaque, Vector<P>::bits, 1}),
         ...);
    }
    static_assert(!(is_reference<P> || ...), "a kernel can't take a reference");
    static_assert(sizeof...(P) < max_parameters, "a kernel takes at most 127 parameters");
};

template <class T> struct Innermost { using Type = T; };
template <class T, decltype(sizeof 0) N> struct Innermost<T[N]> : Innermost<T> {};
template <class Result, class... P> struct Innermost<Result(P...)> {
    static_assert(!sizeof(Result(*)(P...)), "this is a function, not a variable");
};

} // namespace hiplet::signature

using hl_signatures = hiplet::signature::Description *;

template <class Function> HIPLET_FN void hl_describe_as(hl_signatures to) {
    hiplet::signature::Signature<Function>::write(to);
}

// A variable is described as a kernel that takes a pointer to its elements.
template <class T>
HIPLET_FN auto hl_pointer_to_elements(T *) -> typename hiplet::signature::Innermost<T>::Type *;
template <class Address> using hl_taking = void(decltype(hl_pointer_to_elements(Address())));

#endif
