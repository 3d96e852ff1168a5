"""Settings for every test, notebooks included."""

import os

from hypothesis import settings

os.environ["EVALKIT_PROGRESS"] = "0"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")
