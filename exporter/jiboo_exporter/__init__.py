"""From a finished training run to a model pack. Needs the `train` extra."""
