"""From long recordings to a training set: `jiboo corpus`. It needs no extra."""
