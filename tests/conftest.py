from hypothesis import HealthCheck, settings

# Seeded, so that a failure repeats; without a deadline, because first calls compile.
settings.register_profile(
    "artchip", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("artchip")
