"""The two presets: how each turns a design and a hypothesis into the models that the engines compare."""
