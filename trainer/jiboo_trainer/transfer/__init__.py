"""Ways to learn one language with the help of another, and their comparison."""
