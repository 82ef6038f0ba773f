from sklearn.datasets import load_diabetes

X, y = load_diabetes(return_X_y=True)
RMSE = "neg_root_mean_squared_error"


def drawn(display, label):
    """Return the one artist whose label starts with `label`."""
    [artist] = [
        a for a in display.ax_.get_children() if str(a.get_label()).startswith(label)
    ]
    return artist


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]
