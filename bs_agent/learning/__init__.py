"""What the learners of both services share."""
