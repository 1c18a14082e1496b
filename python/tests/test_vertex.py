import os
import pickle
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tilesim
from tilesim.testing import assert_same_bits

SOURCE = Path(__file__).with_name("vertices.cpp")


def test_types_come_from_the_fields_and_arrays_stay_as_they_are(codelets):
    counts, rows = np.array([1, 2]), [np.arange(3.0), [], [5]]
    fields = {"single": 0.5, "counts": counts, "rows": rows, "steps": [10, 20]}
    result = codelets["Kinds"].run(fields, outputs={"copies": [(3,), (0,), (1,)]})
    assert list(result) == ["counts", "copies"] and counts.tolist() == [1, 2]
    assert_same_bits(result["counts"], np.int32([11, 22]))
    assert [row.tolist() for row in result["copies"]] == [[0.5, 1.5, 2.5], [], [5.5]]

    result = codelets["Kinds"].run({**fields, "rows": np.eye(2)}, outputs={"copies": (2, 2)})
    assert_same_bits(result["copies"], np.eye(2, dtype=np.float32) + 0.5)


def test_state_need_not_be_finite(codelets):
    result = codelets["Scale<float>"].run({"in": [1, -1], "by": np.inf}, {"out": 2}, check=False)
    assert_same_bits(result["out"], [np.inf, -np.inf])


def test_fp8_fields(codelets):
    x = np.array([1, -3], ml_dtypes.float8_e5m2fnuz)
    result = codelets["Bytes"].run({"in": x}, {"out": 2}, dtypes={"out": "f152:1"})
    assert_same_bits(result["out"], np.float32([2, -6]))


def test_includes_and_macros(codelets):
    assert_same_bits(codelets["Settings"].run()["product"], np.int32(28))


def test_seeds_and_modes(codelets):
    drawn = codelets["Draw"].run(outputs={"out": 6}, seed=(1, 2), modifier=3)["out"]
    uniform = tilesim.random.uniform(12, min=-0.5, max=0.5, seed=(1, 2), modifier=3)
    assert_same_bits(drawn, uniform[::2])
    fields, scale = {"in": np.full(99, 1025, np.float16), "by": 1.5}, codelets["Scale<half>"]
    assert set(scale.run(fields, {"out": 99})["out"]) == {1538}
    assert set(scale.run(fields, {"out": 99}, esr=True, seed=1)["out"]) == {1537, 1538}


def test_each_run_starts_afresh(codelets, capsys):
    results = [codelets["Moody"].run({"what": 3}) for _ in range(2)]
    assert [result["out"] for result in results] == [1, 1]
    assert "hello" in results[0].printed and capsys.readouterr().out == 2 * results[0].printed


def test_a_finding_is_data_and_has_the_commands_text(codelets, command):
    with pytest.raises(tilesim.CheckError) as caught:
        codelets["Racy"].run()
    (finding,) = pickle.loads(pickle.dumps(caught.value)).findings
    assert (finding.code, finding.tile, finding.worker, finding.file) == ("race", 0, 0, str(SOURCE))
    assert "the race" in SOURCE.read_text().splitlines()[finding.line - 1]

    graph = tilesim.Graph(tiles=1)
    with graph.compute_set() as step:
        step.add(codelets["Racy"], {"last": graph.tensor("last", "u32", ())}, tile=0)
    graph.save("racy.json")
    text = command("run", "racy.json", "--check", status=1).stderr
    assert text.replace(os.path.relpath(SOURCE), str(SOURCE)) == f"{caught.value}\n"


def test_an_error_carries_the_warnings_of_its_run(codelets):
    fields = {"in": [1, 2, 3], "length": 2}
    with pytest.raises(tilesim.CheckError) as caught:
        codelets["Blur"].run(fields, {"out": 1}, allow="over-read")
    assert [note.split(":")[0] for note in caught.value.__notes__] == ["warning[out-of-bounds]"]


def test_allowed_and_unchecked_faults(codelets):
    with pytest.warns(tilesim.FindingWarning, match=r"warning\[race\]"):
        assert codelets["Racy"].run(allow=["race"]).findings[0].code == "race"
    assert codelets["Racy"].run(check=False).findings == []


@pytest.mark.parametrize(
    ("name", "keys", "code"),
    [
        ("Lazy", {"outputs": {"out": 2}}, "uninitialised"),
        ("Moody", {"fields": {"what": 1}}, "crash"),
        ("Moody", {"fields": {"what": 2}, "timeout": 0.1}, "timeout"),
        (
            "Scale<float>",
            {"fields": {"in": [1, 2], "by": 1}, "outputs": {"out": 1}},
            "out-of-bounds",
        ),
        ("Lazy", {"outputs": {"out": 10**6}}, "tile-memory"),
    ],
)
def test_faults(codelets, name, keys, code):
    with pytest.raises(tilesim.CheckError) as caught:
        codelets[name].run(**keys)
    assert caught.value.findings[0].code == code


@pytest.mark.parametrize(
    ("fields", "outputs", "words"),
    [
        ({"in": [1], "by": 1}, None, "out: .* `outputs`"),
        ({"by": 1}, {"out": 1}, "in: .* no values"),
        ({"in": [1], "bye": 1}, {"out": 1}, "no field `bye`; it has in, out, by"),
        ({"in": [1], "by": 1}, {"out": 1, "in": 1}, "in: `outputs` is only"),
        ({"in": [1e9], "by": 1}, {"out": 1}, "in: .*beyond the range of f16"),
        ({"in": [1], "by": [1, 2]}, {"out": 1}, "by: .* one element"),
        ([1], None, "fields: give a dict"),
    ],
)
def test_bad_fields(codelets, fields, outputs, words):
    with pytest.raises(tilesim.InvalidError, match=words):
        codelets["Scale<half>"].run(fields, outputs)


def test_what_codelets_hold(codelets):
    assert "Scale< half >" in codelets and "Scale<int>" not in codelets and "Lazy" in list(codelets)
    assert repr(codelets["Lazy"]) == "<Vertex Lazy: Output<Vector<float>> out>"
    assert codelets["Scale<half>"].fields["by"].dtype == np.float16
    with pytest.raises(KeyError, match="the nearest are `Lazy`"):
        codelets["Lasy"]


def test_files_that_cannot_run():
    Path("bad.cpp").write_text("int broken = ;\n")
    with pytest.raises(tilesim.CompileError, match="bad.cpp:1"):
        tilesim.Codelets("bad.cpp")
    with pytest.raises(FileNotFoundError):
        tilesim.Codelets("missing.cpp")
    Path("newer.json").write_text('{"format": 99}')
    with pytest.raises(tilesim.UnsupportedError):
        tilesim.run("newer.json")


def test_assembly_outlives_its_files_and_joins_other_codelets(codelets, repository):
    copies = [shutil.copy(repository / f"tests/cpp/external.{end}", ".") for end in ("cpp", "S")]
    double = tilesim.Codelets(copies)["my_ns::Double<float,false>"]
    for copy in copies:
        Path(copy).write_text("edited")
    graph = tilesim.Graph(tiles=2)
    x, y = (graph.tensor(name, np.float32, 4, values=1) for name in "xy")
    with graph.compute_set() as step:
        step.add(double, {"in": [1, 2, 3, 4], "out": x}, tile=0)
        step.add(codelets["Scale<float>"], {"in": [1, 2, 3, np.nan], "out": y, "by": 3}, tile=1)
    result = tilesim.run(graph, check=True)
    assert_same_bits(result[tilesim.concat([x, y])], [2, 4, 6, 8, 3, 6, 9, np.nan])


def test_a_stencil_and_rows_in_a_compute_set(codelets):
    graph = tilesim.Graph(tiles=3)
    x = graph.tensor("x", values=np.arange(12, dtype=np.float32), blocks=3, border=1)
    y = graph.tensor("y", like=x[1:-1])
    counts, copies = graph.tensor("counts", "i32", 1, values=0), graph.tensor("copies", "f32", 4)
    with graph.compute_set() as step:
        fields = {"in": {"halo": 1, "of": x}, "out": y, "length": {"extent": 0}}
        step.add(codelets["Blur"], fields, on=y)
        fields = {"single": x[1], "counts": counts, "steps": np.array([4]), "rows": np.eye(2)}
        step.add(codelets["Kinds"], {**fields, "copies": [copies[2:], copies[:2]]}, tile=0)
    result = tilesim.run(graph, check=True)
    assert_same_bits(result[y], np.arange(3, 33, 3, dtype=np.float32))
    assert result[copies].tolist() == [1, 2, 2, 1] and result[counts] == 4


def test_a_compute_set_is_checked_at_once(codelets):
    graph = tilesim.Graph(tiles=2)
    x = graph.tensor("x", np.float32, 2)
    with graph.repeat(2):
        graph.print(x)
    with (
        pytest.raises(tilesim.CheckError, match=r"(?s)error\[overlap\].*step 1 \(execute\)"),
        graph.compute_set() as step,
    ):
        with pytest.raises(ValueError, match="^fields.oot: .*`out`"):
            step.add(codelets["Lazy"], {"oot": x}, tile=0)
        for tile in range(2):
            step.add(codelets["Lazy"], {"out": x}, tile=tile)
    with pytest.raises(ValueError, match="complete"):
        step.add(codelets["Lazy"], {"out": x}, tile=0)


def test_an_output_may_have_no_rows(codelets):
    fields = {"single": 1, "counts": [], "rows": [], "steps": []}
    assert codelets["Kinds"].run(fields, outputs={"copies": []})["copies"] == []
