def listed(splits):
    """Return splits as lists, which compare with `==`."""
    return [(train.tolist(), test.tolist()) for train, test in splits]


def held_out(splits):
    return [tuple(test.tolist()) for _, test in splits]
