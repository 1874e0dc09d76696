"""What the notebooks use and an agent does not: exercise checks, views, widgets and plots."""

from course.classroom.lesson import Lesson
from course.classroom.views import conversation, source, table

__all__ = ["Lesson", "conversation", "source", "table"]
