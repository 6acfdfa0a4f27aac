"""What an environment needs to be played with arrays of numbers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from geoshield.wire import Json


class NumericForm(ABC):
    """One task's observations and actions as arrays. It keeps no state, so a trained policy can be served."""

    choices: Sequence[int]
    """How many values each entry of an action has."""

    @abstractmethod
    def encode(self, observation: Json) -> NDArray[np.float32]:
        """Return the observation as a flat array from 0 to 1, of the same length at every step."""

    @abstractmethod
    def decode(self, choice: list[int], observation: Json) -> Json:
        """Return the action that the array's entries mean, which is always a valid one."""


def one_hot(value: object, values: Sequence[object]) -> list[float]:
    return [float(value == each) for each in values]
