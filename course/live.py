"""The live model, through litellm."""

from course.models import Request, Turn
from course.settings import CourseError


class Live:
    def __call__(self, request: Request) -> Turn:
        raise CourseError("This release has no live model. Unset USE_REAL_MODEL.")
