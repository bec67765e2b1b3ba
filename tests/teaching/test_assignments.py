"""The graded assignments: their marks under nbgrader, their tests, and their model answers."""

import ast
import functools
import re
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import nbformat
import numpy as np
import pytest
from coursework import Course, by_grade_id
from mutation import mutants

import dictlab as dl
from dictlab import cli, course
from dictlab.teaching.running import client_for

MASTERS = Path(__file__).parents[2] / "notebooks" / "assignments"
NAMES = ("pursuit", "learning")
QUESTIONS = {
    "hard_threshold": "p2",
    "safe_step": "p3",
    "iht": "p4",
    "escape_step": "p6",
    "htp": "p7",
    "best_dictionary": "l2",
    "rescale": "l3",
    "replace_unused": "l4",
    "mod": "l5",
}
OTHER_ANSWERS = {
    node.name: ast.unparse(node).replace(node.name, node.name.partition("__")[0])
    for node in ast.parse(
        (Path(__file__).parents[1] / "assignments" / "other_right_answers.py").read_text("utf-8")
    ).body
    if isinstance(node, ast.FunctionDef)
}
# Mutants that are right answers too.
VECTOR_TRANSPOSED = {"W @ h → W @ h.T", "W.T @ (v - W @ h) → W.T @ (v - W @ h).T"}
EQUIVALENT = {
    "safe_step": {"W → -W"},
    "iht": VECTOR_TRANSPOSED,
    "escape_step": VECTOR_TRANSPOSED | {"v - W @ h → W @ h - v"},
    # After a fit the move is zero on the support, and elsewhere only its magnitude counts.
    "htp": VECTOR_TRANSPOSED
    | {
        "eta → -eta",
        "v - W @ h → W @ h - v",
        "h + eta * (W.T @ (v - W @ h)) → h - eta * (W.T @ (v - W @ h))",
    },
    "rescale": {"1 → 2"},  # what a zero atom is divided by
    "replace_unused": {"V - W @ H → W @ H - V"},
    "mod": {"V - W @ H → W @ H - V"},
}
# A plausible submission: what it changes in the model answers, and the tests that this costs.
SLIPS = {
    "pursuit": {
        "answer-p1": ("[2.76, -0.82, 0]", "[2.76, 0, 0.6]", ["p1"]),
        # The hidden tests of iht run with our hard_threshold, so only its visible one is lost.
        "answer-p2": ("-np.abs(z)", "-z", ["p2-1", "p2-2", "p2-3", "p4-1"]),
        "answer-p6": ("np.abs(g).max()", "g.max()", ["p6-1", "p6-2"]),
        "answer-p7": ("break", "pass", ["p7-1", "p7-3"]),
    },
    "learning": {
        "answer-l2": ("lstsq(H.T, V.T)[0]", "solve(H @ H.T, H @ V.T)", ["l2-1", "l2-3"]),
        "answer-l3": ("np.where(lengths == 0, 1, lengths)", "lengths", ["l3-1", "l3-3"]),
        "answer-l4": ("~H.any(axis=1)", "H.sum(axis=1) == 0", ["l4-3"]),
    },
}
each_assignment = pytest.mark.parametrize("name", NAMES)


@functools.cache
def master(name):
    return nbformat.read(MASTERS / f"{name}.ipynb", as_version=4)


def points(name, *, by_hand):
    marks = {key: cell.metadata.nbgrader for key, cell in by_grade_id(master(name)).items()}
    return {key: m.points for key, m in marks.items() if m.grade and m.solution == by_hand}


@functools.cache
def solved(name):
    """Run a master here. Return its variables, and the tests that it would have checked."""
    variables, tests = {"scipy": __import__("scipy.linalg")}, []
    with (
        patch.object(course, "check", lambda test, answer: tests.append(test)),
        patch.object(course, "show", lambda *panels, **options: None),
    ):
        for cell in master(name).cells:
            if cell.cell_type == "code":
                exec(cell.source, variables)
    return variables, tests


def assignment_of(function):
    return "pursuit" if QUESTIONS[function].startswith("p") else "learning"


def model_answer(function):
    return by_grade_id(master(assignment_of(function)))[f"answer-{QUESTIONS[function]}"].source


def failures(function, source, seeds, asked=None):
    """Yield what the tests of the function `asked` say, once `source` has defined `function`."""
    variables, tests = solved(assignment_of(function))
    asked = asked or function
    with patch.dict(variables):
        exec(source, variables)
        for test in tests:
            if test.label.lower().startswith(QUESTIONS[asked]):
                for seed in seeds:
                    verdict = test.judge(variables[asked], seed)
                    if verdict.status != "pass":
                        yield test.label, verdict


# The papers


@each_assignment
def test_the_points_add_up_wherever_they_are_stated(name):
    automatic, by_hand = points(name, by_hand=False), points(name, by_hand=True)
    assert sum(automatic.values()) + sum(by_hand.values()) == 100

    def totals(marks):
        return Counter(int(re.search(r"\d", key)[0]) for key in Counter(marks).elements())

    cells, both = by_grade_id(master(name)), totals(automatic | by_hand)
    text = "\n".join(cell.source for cell in cells.values())
    headings = re.findall(r"(?m)^### [PL](\d) · .* \((\d+) points\)$", text)
    assert {int(number): int(worth) for number, worth in headings} == both

    rows = re.findall(r"(?m)^\| \d · .*? \| (.*?) \| (\d+) \| (\d+) \| (\d+) \|$", text)
    assert sum(int(row[1]) for row in rows) == 240
    for questions, _, *stated in rows:
        first, *_, last = map(int, re.findall(r"\d", questions) * 2)
        real = [sum(totals(m)[q] for q in range(first, last + 1)) for m in (automatic, by_hand)]
        assert real == [*map(int, stated)]

    for key, worth in automatic.items():
        label = key.removeprefix("test-").upper().replace("-", ".")
        assert cells[key].source.startswith(f"# {label} ({worth} points)")
        assert f'@exercise("{label}"' in cells[key].source
    for key, worth in by_hand.items():
        scheme = re.findall(r"(?m)^\|.*\| (\d) \|$|^ +#   (\d)  ", cells[key].source)
        assert sum(int(a or b) for a, b in scheme) == worth
        assert "Common errors" in cells[key].source
        question = cells[key.replace("answer", "question")].source
        assert f"({worth} points)" in question


@each_assignment
def test_the_stored_outputs_are_clean(name):
    path = MASTERS / f"{name}.ipynb"
    assert path.stat().st_size < 1_000_000
    outputs = [output for cell in master(name).cells for output in cell.get("outputs", ())]
    assert {output.output_type for output in outputs} == {"display_data"}
    said = {output.data["text/plain"] for output in outputs}
    said = {text for text in said if not text.startswith(("<figure>", "<scoreboard>"))}
    assert len(said) == len(points(name, by_hand=False))
    assert all(text.startswith("✓") for text in said)


# Under nbgrader


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    work = Course(tmp_path_factory.mktemp("course"), *MASTERS.glob("*.ipynb"))
    work.nbgrader("generate_assignment", "work")
    for name in NAMES:
        file = f"{name}.ipynb"
        answers = work.model_answers(file)
        slips = {key: answers[key] for key in answers if key not in points(name, by_hand=True)}
        for key, (right, wrong, _) in SLIPS[name].items():
            assert right in slips[key]
            slips[key] = slips[key].replace(right, wrong)
        for key in slips:  # a student's own variables must not reach the tests
            slips[key] += "\nW = V = H = v = T = rng = check = call = expect = numbers = None"
        # The model experiments are slow, carry no automatic points, and are tested below.
        for key in answers.keys() & {"answer-p9b", "answer-l8b"}:
            answers[key] = "results = None"
        work.submit("right", file, answers)
        work.submit("wrong", file, slips)
        work.submit("blank", file)
    work.nbgrader("autograde", "work")
    return work


@each_assignment
def test_nbgrader_gives_the_expected_marks(marked, name):
    automatic, by_hand = points(name, by_hand=False), points(name, by_hand=True)
    lost = {f"test-{label}": 0 for *_, labels in SLIPS[name].values() for label in labels}
    expected = {
        "right": automatic | dict.fromkeys(by_hand),
        "wrong": automatic | lost | dict.fromkeys(by_hand, 0),
        "blank": dict.fromkeys(automatic | by_hand, 0),
    }
    for student, marks in expected.items():
        given = marked.points(student)
        assert {key: given[key] for key in marks} == marks, student


@pytest.fixture(scope="module")
def handouts(marked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handouts") / "ours"
    assert not cli.main(["copy", str(folder), "--masters", str(MASTERS)])
    return {"nbgrader": marked.folder / "release" / "work", "dictlab": folder}


@each_assignment
@pytest.mark.parametrize("maker", ["nbgrader", "dictlab"])
def test_a_handout_keeps_the_secrets_and_runs_to_its_end(handouts, maker, name, tmp_path):
    handout = nbformat.read(handouts[maker] / f"{name}.ipynb", as_version=4)
    text = "\n".join(cell.source for cell in handout.cells)
    assert not re.search(r"BEGIN|Model answer|Marking scheme|Common errors|lstsq\(|argsort", text)
    for function in QUESTIONS:
        body = ast.parse(model_answer(function)).body[0].body[1:]
        lines = [line.strip() for node in body for line in ast.unparse(node).splitlines()]
        assert not [line for line in lines if len(line) > 25 and line in text]
    pictured = [cell.id for cell in handout.cells if "image/png" in str(cell.get("outputs"))]
    assert pictured == ["opening"] * (maker == "dictlab")

    client_for(handout, tmp_path).execute()
    for cell in handout.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":  # nbgrader's stub for an answer outside a function
                assert (maker, cell.id[-1], output.ename) == (
                    "nbgrader",
                    "1",
                    "NotImplementedError",
                )
            elif cell.id != "opening":
                assert "is waiting for" in (output.get("text") or output.data["text/plain"])


# The tests of the functions


@pytest.mark.parametrize("function", QUESTIONS)
def test_the_model_answer_passes_on_many_seeds(function):
    assert not list(failures(function, model_answer(function), range(12)))


@pytest.mark.parametrize("name", OTHER_ANSWERS)
def test_other_right_answers_pass(name):
    assert not list(failures(name.partition("__")[0], OTHER_ANSWERS[name], range(4)))


@pytest.mark.parametrize("function", QUESTIONS)
def test_mutants_lose_points(function):
    survivors = {
        description
        for description, source in mutants(model_answer(function))
        if not any(failures(function, source, [1]))
    }
    assert survivors == EQUIVALENT.get(function, set())


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("hard_threshold", "iht"),
        ("hard_threshold", "htp"),
        ("best_dictionary", "mod"),
        ("rescale", "mod"),
        ("replace_unused", "mod"),
    ],
)
@pytest.mark.parametrize("body", ["raise NotImplementedError", "return arguments[0]"])
def test_a_wrong_step_costs_no_hidden_test_of_a_later_one(earlier, later, body):
    source = f"def {earlier}(*arguments):\n    {body}"
    lost = {label for label, _ in failures(earlier, source, [1], asked=later)}
    assert lost <= {f"{QUESTIONS[later].upper()}.1"}


@pytest.mark.parametrize(
    "slip",
    [
        (".toarray()", ".toarray(); errors.append(np.linalg.norm(V - W @ H))", "errors[::2]"),
        ("return W, H,", "return W, dl.omp(W, V, sparsity=T).toarray(),", "np.array(errors)"),
    ],
)
def test_the_visible_test_warns_of_an_error_recorded_at_the_wrong_moment(slip):
    source = model_answer("mod").replace(*slip[:2]).replace("np.array(errors)", slip[2])
    assert "Record the error last" in dict(failures("mod", source, [1]))["L5.1"].message


def test_the_library_may_not_do_the_work():
    source = "def hard_threshold(z, T):\n    return dl.omp(np.eye(len(z)), z, sparsity=T)"
    verdicts = dict(failures("hard_threshold", source, [1]))
    assert len(verdicts) == 3
    assert all("write it yourself" in verdict.message for verdict in verdicts.values())


# What the prose and the model answers claim


class Variables:
    def __init__(self, name):
        vars(self).update(solved(name)[0])


def test_pursuit_opening_and_hand_calculation():
    p = Variables("pursuit")

    def wrong(h):
        return np.count_nonzero(h[p.true_code == 0])

    by_omp = [dl.omp(p.random_atoms, p.planted_signal, sparsity=T) for T in (3, 4, 8)]
    assert [*map(wrong, by_omp)] == [0, 1, 3]
    assert np.allclose(p.exchanges[-1], p.true_code)
    history = p.iht(np.array([[1, 0, 0.6], [0, 1, 0.8]]), np.array([4, -1]), 2, 0.5, 2)
    assert np.allclose(history[1:], [[2, 0, 0.8], p.second_code])


def test_pursuit_proofs():
    p, rng = Variables("pursuit"), np.random.default_rng(0)
    for _ in range(200):
        W, v, eta = rng.standard_normal((5, 9)), rng.standard_normal(5), 10 ** rng.uniform(-2, 0)
        history = p.iht(W, v, 3, eta, 4)
        F, moves = np.sum((v - history @ W.T) ** 2, axis=1) / 2, np.diff(history, axis=0)
        promised = (1 / eta - 1 / p.safe_step(W)) * np.sum(moves**2, axis=1) / 2
        assert np.all(F[1:] <= F[:-1] - promised + 1e-9 * F.max())
    for eta in (1.001, 1.5, 2, 10):
        for a in (1, (1 + 1 / eta) / 2):
            v, h = np.array([1, a]), np.array([1, 0])
            assert np.linalg.norm(v - p.hard_threshold(h + eta * (v - h), 1)) > a


def test_pursuit_photograph():
    p = Variables("pursuit")
    assert np.all(np.diff([p.falls[1], p.falls[4]]) < 0)
    assert np.argmax(p.falls[1] < 15) / np.argmax(p.falls[4] < 15) == pytest.approx(4, abs=0.5)
    assert p.falls[6][3] < p.falls[6][0] < p.falls[6][-1] / 1e6

    first_fits = zip(p.patches.T, p.runs["HTP, η = 1 / L"], strict=True)
    escapes = np.array([p.escape_step(p.cosines, v, rows[1]) for v, rows in first_fits])
    assert (round(np.median(escapes), 1), round(p.safe, 2)) == (0.6, 0.07)
    assert np.mean(escapes < p.safe) < 0.1 and np.mean(escapes < 1) > 0.5

    _, *ours, by_omp = p.board
    assert all(float(row[1]) > 1.2 * float(by_omp[1]) and row[3] == "0.98" for row in ours)
    assert float(by_omp[3]) < 0.2


def test_pursuit_experiment():
    sparsities, _, rates = Variables("pursuit").results
    equal, decaying = (
        {name: dict(zip(sparsities, rate, strict=True)) for name, rate in curves.items()}
        for curves in rates.values()
    )
    assert all(equal["HTP"][T] > equal["OMP"][T] for T in (8, 12, 16, 20))
    assert (equal["HTP"][16], equal["OMP"][16]) == pytest.approx((1 / 2, 1 / 6), abs=0.05)
    assert min(decaying[name][T] for name in ("OMP", "HTP") for T in range(4, 21, 4)) > 0.95
    assert decaying["OMP"][32] > 0.9 and decaying["HTP"][32] == pytest.approx(0.6, abs=0.1)
    for curves in rates.values():
        assert np.all(curves["IHT"] <= np.minimum(curves["OMP"], curves["HTP"]))
    assert decaying["IHT"][4] < 0.8


def test_learning_hand_calculation_and_proofs():
    p, rng = Variables("learning"), np.random.default_rng(0)
    V, H = np.array([[2, 0, 5], [1, 3, 1]]), np.array([[1, 0, 1], [0, 1, 1]])
    assert np.allclose(p.best_dictionary(V, H), p.best_atoms)

    H = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]])
    V, W = rng.standard_normal((5, 4)), rng.standard_normal((5, 3))
    best = p.best_dictionary(V, H)
    sides = [np.sum(A**2) for A in (V - W @ H, V - best @ H, (best - W) @ H)]
    assert sides[0] == pytest.approx(sides[1] + sides[2])
    assert np.allclose((best - [1, 1, -1]) @ H, best @ H)

    V, W, H, errors = p.patches, p.random_atoms(0), np.zeros((64, 1024)), []
    for _ in range(30):
        new = dl.omp(W, V, sparsity=4).toarray()
        better = np.linalg.norm(V - W @ new, axis=0) < np.linalg.norm(V - W @ H, axis=0)
        H = np.where(better, new, H)
        W, H = p.rescale(p.best_dictionary(V, H), H)
        W = p.replace_unused(W, V, H)
        errors.append(np.linalg.norm(V - W @ H))
    assert np.all(np.diff(errors) <= 0) and np.count_nonzero(H, axis=0).max() == 4
    assert any(np.any(np.diff(race["MOD"][2]) > 0) for race in p.races.values())


def test_learning_photograph():
    p = Variables("learning")

    def errors(race):
        return np.array([race[learner][2][[0, -1]] for learner in ("MOD", "K-SVD")]).T

    (first, last), (first_from_noise, _) = map(errors, p.races.values())
    assert first[1] < first[0] - 0.05 and first_from_noise[0] < 0.8 * first_from_noise[1]
    assert last == pytest.approx(6.7, abs=0.2)
    others = np.array([errors(p.race(p.random_atoms(seed)))[1] for seed in range(1, 9)])
    assert last.max() < others.min() and others == pytest.approx(7.4, abs=0.55)
    assert abs(np.diff(others.mean(axis=0))) < np.ptp(others, axis=0).min()


def test_learning_experiment():
    sizes, gains = Variables("learning").results
    assert sizes == (128, 256, 512, 1024, 2048, 3072)
    for (training, new), last in zip(gains.values(), (1.7, 1), strict=True):
        assert new.mean(axis=0)[[0, 1, -1]] == pytest.approx([-0.6, 0, last], abs=0.4)
        assert np.all(new.mean(axis=0)[2:] > 0)
        assert training[:, 0].mean() > 10 and 1.5 < training[:, -1].mean() < 3.5
        assert np.mean(training[:, -1] - new[:, -1]) == pytest.approx(1.1, abs=0.4)
    leads = np.mean(gains["the DCT"][1] - gains["random atoms"][1], axis=0)
    assert leads[-1] > max(leads[:2])
