"""Many agents from one folder of blocks: rendering, approval, onboarding and shared lessons."""
