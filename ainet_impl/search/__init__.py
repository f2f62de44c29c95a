"""A search of labelled port graphs, in the Python that `native.translation` compiles. It knows no rule."""
