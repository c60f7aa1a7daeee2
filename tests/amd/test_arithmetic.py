"""Expressions, compiled by hipRTC and interpreted, against NumPy.

LLVM picks the instructions, so this holds the interpreter to LLVM's idea of what they do. Each
expression runs with a value to a lane, and with one to a wave, which takes it to the scalar unit.
"""

import itertools

import numpy as np
import pytest
from bare_hip import Module, compile_source, needs_interpreter
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

pytestmark = [needs_interpreter, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

C_TYPES = {
    "u1": "unsigned char",
    "i1": "signed char",
    "u2": "unsigned short",
    "i2": "short",
    "u4": "unsigned",
    "i4": "int",
    "u8": "unsigned long",
    "i8": "long",
    "f2": "_Float16",
    "f4": "float",
    "f8": "double",
}

# U is the unsigned type that T's arithmetic wraps in.
SOURCE = """
typedef {type} T;
typedef {wrapping} U;
typedef T Pair __attribute__((ext_vector_type(2)));
constexpr int BITS = 8 * sizeof(T);

template <class V> __device__ void evaluate(const V *__restrict__ in, V *__restrict__ out, int i) {{
    constexpr int n = {count} * sizeof(T) / sizeof(V);
    const V a = in[i], b = in[n + i], c = in[2 * n + i];
    {assignments}
}}
"""
KERNEL = 'extern "C" __global__ void {0}(const {1} *in, {1} *out) {{ evaluate(in, out, {2}); }}\n'

# Each kernel's element and its index, and a block's values and threads.
KERNELS = {
    "lanes": ("T", "blockIdx.x * 64 + threadIdx.x", 64, 64),
    "waves": ("T", "blockIdx.x", 1, 1),
    "pairs": ("Pair", "blockIdx.x * 64 + threadIdx.x", 128, 64),
}


def interpret(expressions, inputs, kernels=("lanes", "waves")):
    """Yields the results of each kernel, by expression."""
    count = inputs.shape[1]
    source = SOURCE.format(
        type=C_TYPES[inputs.dtype.str[1:]],
        wrapping="unsigned long" if inputs.itemsize == 8 else "unsigned",
        count=count,
        assignments="".join(f"out[{k} * n + i] = {text};\n" for k, text in enumerate(expressions)),
    )
    source += "".join(KERNEL.format(kernel, *KERNELS[kernel]) for kernel in kernels)
    module = Module(compile_source(source))
    for kernel in kernels:
        *_, values, threads = KERNELS[kernel]
        results = np.zeros((len(expressions), count), inputs.dtype)
        module.run(kernel, count // values, threads, inputs, results)
        yield dict(zip(expressions, results, strict=True))


def operands(dtype, count=4096):
    """Every triple of the edge cases, and then random bits."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        about = np.finfo(dtype)
        edges = [0, -0.0, 1, -2.5, np.inf, -np.inf, np.nan, about.max, about.tiny]
        edges += [-about.smallest_subnormal, 2 - about.eps]
    else:
        about = np.iinfo(dtype)
        edges = [
            0,
            1,
            2,
            31,
            about.max,
            about.max - 1,
            about.max // 2 + 1,
            about.min,
            about.min + 1,
        ]
        edges += [-1] * (dtype.kind == "i")
    bits = np.random.default_rng(0).bytes(3 * count * dtype.itemsize)
    values = np.frombuffer(bits, dtype).reshape(3, count).copy()
    values[np.isnan(values)] = 3
    triples = np.array(list(itertools.product(edges, repeat=3)), dtype).T
    values[:, : triples.shape[1]] = triples
    return values


def integer_cases(bits, signed):
    """Each in C, and on Python's integers."""
    mask = (1 << bits) - 1
    least, most = (-(1 << bits - 1), mask >> 1) if signed else (0, mask)

    def divisor(b):
        return b if b not in (0, -1) else 7

    def quotient(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    cases = {
        "U(a) + U(b) - U(c)": lambda a, b, c: a + b - c,
        "U(a) * U(b) + U(c)": lambda a, b, c: a * b + c,
        "U(a) * 1000 - 70000": lambda a, b, c: a * 1000 - 70000,
        "(U(a) << 3) + U(b)": lambda a, b, c: a * 8 + b,
        "(U(a) + U(b)) << (c & 7)": lambda a, b, c: (a + b) << (c & 7),
        "T(__int128(a) * __int128(b >> 1) >> BITS)": lambda a, b, c: a * (b >> 1) >> bits,
        "a / (b && __int128(b) != -1 ? b : 7)": lambda a, b, c: quotient(a, divisor(b)),
        "a % 1000": lambda a, b, c: a - quotient(a, 1000) * 1000,
        "(a & b) | (~a & c)": lambda a, b, c: a & b | ~a & c,
        "~(a ^ b) | ~c": lambda a, b, c: ~(a ^ b) | ~c,
        "a ^ b ^ c": lambda a, b, c: a ^ b ^ c,
        "U(a) << (b & (BITS - 1))": lambda a, b, c: a << b % bits,
        "a >> (b & (BITS - 1))": lambda a, b, c: a >> b % bits,
        "a >> 3 & 15": lambda a, b, c: a >> 3 & 15,
        "(signed char)(a >> BITS / 2) + (b & 127)": (
            lambda a, b, c: ((a >> bits // 2) + 128) % 256 - 128 + (b & 127)
        ),
        "a < b ? a : b < c ? b : c": lambda a, b, c: a if a < b else min(b, c),
        "(a <= b) + 2 * (a > c) + 4 * (b != c) + 8 * (c >= 100)": (
            lambda a, b, c: (a <= b) + 2 * (a > c) + 4 * (b != c) + 8 * (c >= 100)
        ),
        "a > b ? U(a) - U(b) : U(b) - U(a)": lambda a, b, c: abs(a - b),
        "__builtin_popcountl(U(a))": lambda a, b, c: (a % 2 ** max(bits, 32)).bit_count(),
        "__builtin_ffsl(a)": lambda a, b, c: (a & -a).bit_length(),
        "a ? __builtin_clzl(U(a)) : 64": lambda a, b, c: 64 - (a % 2 ** max(bits, 32)).bit_length(),
        f"__builtin_bitreverse{bits}(a)": lambda a, b, c: int(f"{a & mask:0{bits}b}"[::-1], 2),
        f"__builtin_rotateleft{bits}(a, b)": (
            lambda a, b, c: (a & mask) << b % bits | (a & mask) >> bits - b % bits
        ),
        "T(float(a >> 1) * 0.5f)": lambda a, b, c: int(np.float32(np.array(a >> 1)) / 2),
        "T(double(a >> 1) * 0.5)": lambda a, b, c: int(float(a >> 1) / 2),
        "({ T sum; __builtin_add_overflow(a, b, &sum); })": (
            lambda a, b, c: not least <= a + b <= most
        ),
        "({ T own[8] = {a, b, c, 3, 4, 5, 6, 7}; own[b & 7] = 9; own[c & 7]; })": (
            lambda a, b, c: 9 if b & 7 == c & 7 else [a, b, c, 3, 4, 5, 6, 7][c & 7]
        ),
    }
    if bits > 8:
        cases[f"__builtin_bswap{bits}(a)"] = lambda a, b, c: int.from_bytes(
            (a & mask).to_bytes(bits // 8, "big"), "little"
        )
    if bits >= 32:
        cases["__builtin_elementwise_sub_sat(a, b)"] = lambda a, b, c: min(max(a - b, least), most)
    return cases


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
def test_integers(dtype):
    inputs = operands(dtype, 2048)
    bits = 8 * inputs.itemsize
    cases = integer_cases(bits, dtype[0] == "i")
    expected = {
        text: np.array([rule(*abc) % 2**bits for abc in inputs.T.tolist()], "u8").astype(dtype)
        for text, rule in cases.items()
    }
    for results in interpret(cases, inputs):
        for text in cases:
            assert_array_equal(results[text], expected[text], text)


def assert_same_floats(results, expected):
    """To the bit, but for a NaN's."""
    for text, right in expected.items():
        right = right.astype(results[text].dtype)
        assert_array_equal(results[text], right, text)
        assert_array_equal(
            np.signbit(results[text])[right == 0], np.signbit(right[right == 0]), text
        )


@pytest.mark.parametrize(("dtype", "suffix"), [("f2", "f16"), ("f4", "f"), ("f8", "")])
def test_what_ieee_754_fixes(dtype, suffix):
    """Division and the double's root are sequences that start from an inexact approximation."""
    a, b, c = inputs = operands(dtype, 8192)
    expected = {
        "a + b": a + b,
        "-a - __builtin_fabs@(b)": -a - abs(b),
        "a * b": a * b,
        "a * T(0.5) + T(100)": a * a.dtype.type(0.5) + a.dtype.type(100),
        "a / b": a / b,
        "1 / a": 1 / a,
        "__builtin_fma@(a, 1, c)": a + c,
        "__builtin_floor@(a)": np.floor(a),
        "__builtin_ceil@(a)": np.ceil(a),
        "__builtin_trunc@(a)": np.trunc(a),
        "__builtin_rint@(a)": np.rint(a),
        "__builtin_copysign@(b, a)": np.copysign(b, a),
        "__builtin_fmin@(a, b) + 0": np.fmin(a, b) + 0,
        "__builtin_fmax@(__builtin_fmax@(a, b), c) + 0": np.fmax(np.fmax(a, b), c) + 0,
        "__builtin_fmin@(__builtin_fmax@(a * b, 0), 1) + 0": np.fmin(np.fmax(a * b, 0), 1) + 0,
        "__builtin_ldexp@(a, b > 0 ? 9 : -9)": np.ldexp(a, np.where(b > 0, 9, -9).astype("i4")),
        "({ int e; const T m = __builtin_frexp@(a, &e); m + e; })": np.add(
            *np.frexp(a), dtype=dtype
        ),
        "a < b ? a : !(b >= c) ? b : c": np.where(a < b, a, np.where(b >= c, c, b)),
        "__builtin_isinf(a) + 2 * __builtin_isnormal(b) + 4 * __builtin_isunordered(a, c)": (
            np.isinf(a)
            + 2 * (np.isfinite(b) & (abs(b) >= np.finfo(dtype).tiny))
            + 4 * (np.isnan(a) | np.isnan(c))
        ),
        "_Float16(float(a))": a.astype("f4").astype("f2"),
        "float(a) * float(b) + float(c)": a.astype("f4") * b.astype("f4") + c.astype("f4"),
        "__builtin_fabs@(a) < 30000 ? int(a) : 0": np.where(abs(a) < 30000, a, 0).astype("i4"),
    }
    if dtype == "f8":
        expected["__builtin_sqrt(a)"] = np.sqrt(a)
    expected = {text.replace("@", suffix): right for text, right in expected.items()}
    for results in interpret(expected, inputs):
        assert_same_floats(results, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "u2", "i2"])
def test_packed_maths(dtype):
    a, b, c = inputs = operands(dtype)

    def swapped(x):
        return x.reshape(-1, 2)[:, ::-1].ravel()

    expected = {
        "a + b.yx": a + swapped(b),
        "a * b - c": a * b - c,
        "a.xx * 2 + 1": np.repeat(a[::2], 2) * 2 + 1,
        "b * 100": b * 100,
        "V{a.y, b.x}": np.stack([a[1::2], b[::2]], axis=1).ravel(),
    }
    if dtype[0] == "f":
        expected["__builtin_elementwise_fma(-a, V(4), c.yx)"] = -a.astype("f8") * 4 + swapped(c)
    else:
        expected["__builtin_elementwise_max(a, b) >> (c & 15)"] = np.maximum(a, b) >> (c & 15)
    for results in interpret(expected, inputs, ["pairs"]):
        assert_same_floats(results, expected)


# ROCm's device library builds these from the approximate instructions.
FUNCTIONS = {
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": np.cbrt,
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "atan": np.arctan,
    "sinh": np.sinh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "erf": special.erf,
}
OF_TWO = {"pow": np.power, "atan2": np.arctan2, "hypot": np.hypot, "fmod": np.fmod}


@pytest.mark.parametrize(("dtype", "suffix"), [("f4", "f"), ("f8", "")])
def test_device_maths(dtype, suffix):
    inputs = operands(dtype)
    inputs[:, -1024:] = np.random.default_rng(1).normal(0, 3, (3, 1024))
    a, b, _ = inputs.astype("f8")
    expected = {f"{name}{suffix}(a)": function(a) for name, function in FUNCTIONS.items()}
    expected |= {f"{name}{suffix}(a, b)": function(a, b) for name, function in OF_TWO.items()}
    about = np.finfo(dtype)
    for results in interpret(expected, inputs, ["lanes"]):
        for text, right in expected.items():
            # The largest float is an ulp from infinity.
            got, right = np.clip([results[text], right.astype(dtype)], about.min, about.max)
            assert_allclose(got, right, 4 * about.eps, about.tiny, err_msg=text)
