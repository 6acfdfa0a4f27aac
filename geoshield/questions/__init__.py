"""Question sets: an organizer's file of questions and answers, played as an environment."""
