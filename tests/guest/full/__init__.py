"""Tests that need the guest of make-full-image. `make test-kinds` runs them."""
