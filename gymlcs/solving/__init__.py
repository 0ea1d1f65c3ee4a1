"""From an environment, a teacher or a log to a short list of rules, with a verdict on it."""
