import operator
import warnings

import numpy as np
import pandas as pd
import pytest

import hiplet as hl
from hiplet.stencil import PerBatch, Probe, PromotionWarning, Source, Stencil

U = {"u": np.float32}
ONES = np.ones((4, 5), np.float32)


@pytest.mark.parametrize(
    ("arguments", "keywords", "words"),
    [
        (("next.u = u(0, -2);", U), {}, r"reads u\(0, -2\), which is beyond its radius of 1"),
        (("next.v = u(0,0);", U), {}, "next.v, but there is no field"),
        (("next.u = 1;", U), {"read_only": "u"}, "next.u, which is read-only"),
        (("", U), {"read_only": "v"}, "unknown field 'v'"),
        (("", {"u; evil": float}), {}, "not a C identifier"),
        (("", {"step": float}), {}, "meaning of its own"),
        (("", U, U), {}, "u is given twice"),
        (("", {}), {}, "1 to 64 fields"),
        (("\0", U), {}, "null character"),
    ],
)
def test_mistakes_in_the_definition(arguments, keywords, words):
    with pytest.raises(ValueError, match=words):
        Stencil(*arguments, **keywords)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"params": {}}, ValueError, "parameter 'k' is missing"),
        ({"params": {"k": 1, "j": 2}}, ValueError, "unknown parameter 'j'"),
        ({"params": {"k": [1, 2]}}, ValueError, "one for each of the 3 steps"),
        ({"params": np.ones(2)}, TypeError, "dict by name, not ndarray: the stencil has k"),
        ({"params": 0.2}, TypeError, "dict by name, not float"),
        ({"params": {"k": ONES}}, ValueError, r"k has the grid's shape, \(4, 5\): .* a field"),
        ({"probes": [(1, 1)]}, TypeError, r"not a list of tuple: pass Probe\(cells\)"),
        ({"probes": np.ones((2, 2), int)}, TypeError, r"not an array: pass Probe\(cells\)"),
        ({"sources": np.zeros((1, 1))}, TypeError, r"not an array: pass Source\(cells, values\)"),
        (
            {"reductions": np.ones(2)},
            TypeError,
            "expected a Reduce or a list of them, not an array",
        ),
        ({"sources": Probe([(1, 1)])}, TypeError, "expected a Source"),
        ({"reductions": "max"}, TypeError, "expected a Reduce"),
        ({"cells": {"v": ONES}}, ValueError, "unknown field 'v'"),
        ({"cells": ONES.astype(float)}, TypeError, "u must be float32, not float64"),
        ({"cells": ONES[0]}, ValueError, r"reads u\(1,0\), but the grid has 1 dimensions"),
        ({"boundary": "edge"}, ValueError, "unknown boundary 'edge'"),
        ({"boundary": ["wrap"]}, ValueError, "each of 2 axes"),
        ({"steps": -1}, ValueError, "steps"),
        ({"out": ONES.T.copy()}, ValueError, "out must have shape"),
        ({"probes": Probe([(4, 0)])}, ValueError, r"probe at \(4, 0\) is outside"),
        ({"sources": Source([(0, 0)], [1, 2])}, ValueError, r"shape \(3, 1\), not \(2, 1\)"),
    ],
)
def test_mistakes_in_a_run(changes, error, words):
    stencil = Stencil("next.u = k * u(1,0);", U, {"k": np.float32})
    with pytest.raises(error, match=words):
        stencil.run(**{"cells": ONES, "steps": 3, "params": {"k": 1}} | changes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("", ["u"]), "fields must be a dict of dtypes by name, not list"),
        (("", {"u": ONES}), r"fields\['u'\] must be a dtype"),
        (
            ("", U, {"k": 0.2}),
            r"params\['k'\] must be a dtype, such as float, and values go to run",
        ),
        ((lambda u: operator.setitem(u, 0, 1), U), "assigns nothing: return the new values"),
        ((lambda u, k: u[0] * k[0], U, {"k": float}), "takes no index: .* must be a field"),
    ],
)
def test_the_wrong_kind_of_thing_in_the_definition(arguments, words):
    with pytest.raises(TypeError, match=words):
        Stencil(*arguments)


def test_a_parameter_that_may_be_meant_for_cells_or_grids_is_pointed_out():
    stencil, u, k = Stencil("next.u = k * u(0);", U, {"k": float}), np.ones(6, "f4"), np.arange(6.0)
    with pytest.warns(UserWarning, match="one for each step: .* must be a field"):
        assert stencil.run(u, 2, {"k": k + 2}).tolist() == [6] * 6
    with pytest.warns(UserWarning, match="must be a field"):
        list(stencil.frames(u, 2, 1, {"k": k}, "wrap"))
    vectors = Stencil("next.f[0] = k * f(0)[1];", {"f": (np.float32, 2)}, {"k": float})
    with pytest.warns(UserWarning, match="must be a field"):
        vectors.frames(np.stack([u, u]), 2, 1, {"k": k})
    with pytest.warns(UserWarning, match="goes in a PerBatch"):
        stencil.run(np.stack([u] * 3), 2, {"k": k[:3]}, batch=True)
    with pytest.raises(ValueError, match=r"k has the grid's shape, \(4, 5\)"):
        Stencil("next.u = k * u(0,0);", U, {"k": float}).frames(ONES, 4, 2, {"k": ONES})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        stencil.run(u, 6, {"k": k})
        stencil.run(u, 2, {"k": k[:5]})
        stencil.run(u, 2, {"k": k}, first_step=0)
        stencil.run(np.stack([u] * 6), 2, {"k": PerBatch(k)}, batch=True)
        stencil.run(np.stack([u, u]), 2, {"k": PerBatch([k, k])}, batch=True)
        stencil.tune(np.ones(5000, "f4"), 5000, {"k": np.ones(5000)}, plan="plain")


def test_a_point_among_several_fields_must_name_one():
    stencil = Stencil("next.u = v(0,0); next.v = 1;", U | {"v": np.float32})
    with pytest.raises(TypeError, match="needs field= here: one of u, v"):
        stencil.run({"u": ONES, "v": ONES}, probes=Probe([(1, 1)]))


def test_a_series_of_parameters_goes_by_its_index():
    stencil = Stencil("next.u = k * u(1,0);", U, {"k": np.float32})
    assert stencil.run(ONES, 1, pd.Series({"k": 3.0}))[0, 0] == 3


@pytest.mark.parametrize("steps", [1, 4])
def test_a_computed_offset_is_checked_when_it_is_read(device, steps):
    stencil = Stencil("next.u = 8 / u(0, u(0,0) - 2 * far);", {"u": np.int32}, {"far": np.int32})
    u = np.full((6, 7), 2, np.int32)
    assert (stencil.run(u, 1, {"far": 1}, device=device) == 4).all()
    with pytest.raises(ValueError, match=r"reads u at offset \(0, 2\), which is beyond its radius"):
        stencil.run(u, steps, {"far": 0}, boundary="wrap", device=device)


def test_an_offset_is_never_truncated(device):
    stencil = Stencil("next.u = u(0, far);", U, {"far": np.int64})
    with pytest.raises(ValueError, match=r"offset \(0, 4294967297\)"):
        stencil.run(ONES, 1, {"far": 2**32 + 1}, device=device)
    with pytest.raises(hl.CompileError, match="offsets must be integers"):
        Stencil("next.u = u(0, 0.5f);", U).run(ONES, device=device)


def test_an_unknown_name_is_reported_on_the_users_line(device):
    with pytest.raises(hl.CompileError, match=r"rule[:(]2.*viscosity"):
        Stencil("float x = u(0,0);\nnext.u = x * viscosity;", U).run(ONES, device=device)


@pytest.mark.parametrize("use", ["tmep(0,1)", "tmep"])
def test_an_unknown_field_is_named_beside_the_known_ones(device, use):
    fields = {"u": np.float32, "temp": np.float32}
    stencil = Stencil(f"next.u = k * {use};", fields, {"k": np.float32})
    words = r"^the rule uses tmep, which is not a field \(u, temp\), a parameter \(k\)"
    with pytest.raises(hl.CompileError, match=words) as caught:
        stencil.run({"u": ONES, "temp": ONES}, params={"k": 1}, device=device)
    assert len(str(caught.value)) < 2000


@pytest.mark.parametrize(
    ("rule", "warns"),
    [
        ("next.u = 0.25 * u(0,0);", True),
        ("next.u = u(0,0) / 1e3;", True),
        ("next.u *= .5;", True),
        ("next.u = 0.25f * u(0,0) + 2 + 0xE; // 0.5 * u", False),
        ("float c = -0.25; next.u = c * u(0,0) * float(0.1) + (float)0.1 * c;", False),
    ],
)
def test_promotion_warning(rule, warns):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        Stencil(rule, U)
        Stencil(rule, {"u": float})
    assert [one.category for one in seen] == [PromotionWarning] * warns


def test_promotion_is_judged_by_statement_among_mixed_fields():
    fields = {"u": np.float32, "v": np.float64}
    Stencil("next.v = 0.1 * v(0) + u(0); next.u = 0.1f * u(0);", fields)
    with pytest.warns(PromotionWarning, match="0.2"):
        Stencil("next.v = 0.1 * v(0); next.u = 0.2 * u(0);", fields)
