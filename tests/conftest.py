import os

from hypothesis import HealthCheck, settings

os.environ["TQDM_DISABLE"] = "1"  # whether a bar appears depends on the machine's speed

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
