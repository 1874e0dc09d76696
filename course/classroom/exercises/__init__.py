"""The checks of each lesson, one module a lesson. The answers are in `solutions/`."""
