"""Give every parser the product's plugins, after those that the test asked for."""


def pytest_cit_setup_product(product):
    from mistune import Markdown
    from mistune.plugins import import_plugin

    extra = [import_plugin(name) for name, on in product.items() if on]
    original = Markdown.__init__

    def __init__(self, renderer=None, block=None, inline=None, plugins=None):
        own = list(plugins or ())
        original(self, renderer, block, inline, own + [p for p in extra if p not in own])

    Markdown.__init__ = __init__
