// HIP's operators on vectors, for the other platforms. A source that defines operators of its own
// goes without, because ours could win over one that needs a conversion.
#include "dialect/vectors.hpp"

#ifndef HL_ON_AMD
namespace hiplet::dialect {

template <class V> constexpr int components = 0;
#define HL_COMPONENTS(name) \
    template <> constexpr int components<name##1> = 1; \
    template <> constexpr int components<name##2> = 2; \
    template <> constexpr int components<name##3> = 3; \
    template <> constexpr int components<name##4> = 4;
#define HL_BOTH_SIGNS(name) HL_COMPONENTS(name) HL_COMPONENTS(u##name)
HL_BOTH_SIGNS(char)
HL_BOTH_SIGNS(short)
HL_BOTH_SIGNS(int)
HL_BOTH_SIGNS(long)
HL_BOTH_SIGNS(longlong)
HL_COMPONENTS(float)
HL_COMPONENTS(double)

// The vector among two operands. The other is the same, or a number that stands for each component.
template <class A, class B>
using VectorOf =
    If<(components<A> && (is_same<A, B> || is_number<B>)) || (components<B> && is_number<A>),
       Choose<(components<A> > 0), A, B>>;

template <int I, class T, class V> HIPLET_FN T component(const V &v) {
    if constexpr (!components<V>)
        return T(v);
    else if constexpr (I == 0)
        return v.x;
    else if constexpr (I == 1)
        return v.y;
    else if constexpr (I == 2)
        return v.z;
    else
        return v.w;
}

template <class V, int... I, class A, class B, class Op>
HIPLET_FN V each_component(const A &a, const B &b, Op op) {
    using T = decltype(V::x);
    if constexpr (sizeof...(I) == components<V>)
        return {T(op(component<I, T>(a), component<I, T>(b)))...};
    else
        return each_component<V, I..., int(sizeof...(I))>(a, b, op);
}

} // namespace hiplet::dialect

#define HL_VECTOR_OPERATOR(op) \
    template <class A, class B, class V = hiplet::dialect::VectorOf<A, B>> \
    HIPLET_FN V operator op(const A &a, const B &b) { \
        return hiplet::dialect::each_component<V>(a, b, [](auto x, auto y) { return x op y; }); \
    } \
    template <class A, class B, class V = hiplet::dialect::VectorOf<A, B>> \
    HIPLET_FN V &operator op##=(A &a, const B &b) { \
        return a = a op b; \
    }
HL_VECTOR_OPERATOR(+)
HL_VECTOR_OPERATOR(-)
HL_VECTOR_OPERATOR(*)
HL_VECTOR_OPERATOR(/)
HL_VECTOR_OPERATOR(%)
HL_VECTOR_OPERATOR(&)
HL_VECTOR_OPERATOR(|)
HL_VECTOR_OPERATOR(^)
HL_VECTOR_OPERATOR(<<)
HL_VECTOR_OPERATOR(>>)

template <class V> HIPLET_FN hiplet::dialect::VectorOf<V, V> operator-(const V &v) {
    return v * -1;
}
template <class V> HIPLET_FN hiplet::dialect::VectorOf<V, V> operator~(const V &v) {
    return v ^ -1;
}

template <class A, class B, class V = hiplet::dialect::VectorOf<A, B>>
HIPLET_FN bool operator==(const A &a, const B &b) {
    bool same = true;
    hiplet::dialect::each_component<V>(a, b, [&](auto x, auto y) { return same &= x == y; });
    return same;
}
template <class A, class B, class = hiplet::dialect::VectorOf<A, B>>
HIPLET_FN bool operator!=(const A &a, const B &b) {
    return !(a == b);
}
#endif
