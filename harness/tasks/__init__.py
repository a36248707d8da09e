"""Tasks: from items to questions, and from predictions to scores."""
