import numpy as np
import pytest

import evalkit as ek


def root_of_two():
    return np.sqrt(2)


NUMBER = ek.Exercise(root_of_two, "A <root>.", "So.", [(lambda: 2, "Take the root.")], 1e-2)
CHOICE = ek.Exercise("b", "Look.", "So.", [("a", "Too fast.")])
FUNCTION = ek.Exercise(np.cumsum, "Add.", "So.", [(np.cumprod, "Add.")], trials=[(np.arange(4),)])


@pytest.mark.parametrize(
    ("exercise", "answer", "correct", "word"),
    [
        (NUMBER, 1.41, True, "Right"),
        (NUMBER, 2, False, "Take the root"),
        (NUMBER, "two", False, "Not quite"),
        (NUMBER, [1.41, 1.41], False, "shape"),
        (NUMBER, ..., None, "Not answered"),
        (CHOICE, " (B)", True, "Right"),
        (CHOICE, "a", False, "Too fast"),
        (FUNCTION, lambda x: [0, 1, 3, 6], True, "Right"),
        (FUNCTION, lambda x: ..., None, "Not answered"),
        (FUNCTION, lambda x: x[9], False, "IndexError"),
        (FUNCTION, 3, False, "function itself"),
    ],
)
def test_verdicts(exercise, answer, correct, word):
    verdict = exercise.check(answer)
    assert verdict.correct is correct and word in verdict.word


def test_the_worked_solution_is_the_code_that_runs():
    assert "answer = np.sqrt(2)" in NUMBER._repr_html_() and "&lt;root" in NUMBER._repr_html_()
