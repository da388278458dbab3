"""The parts that the queue, the live screen and the dialogs are made of."""
