"""Make the product's settings the defaults of every Environment. A test's own settings win."""

import inspect


def pytest_cit_setup_product(product):
    from jinja2 import Environment
    from jinja2.sandbox import SandboxedEnvironment

    defaults = {
        "enable_async": product["async"],
        "autoescape": product["autoescape"],
        "optimized": not product["noopt"],
    }
    extra = [f"jinja2.ext.{name}" for name in ("i18n", "do", "loopcontrols") if product[name]]
    original = Environment.__init__
    signature = inspect.signature(original)

    def __init__(*args, **kwargs):
        own = signature.bind(*args, **kwargs).arguments
        original(**defaults | own | {"extensions": [*extra, *own.get("extensions", ())]})

    def __new__(cls, *args, **kwargs):
        return object.__new__(SandboxedEnvironment if cls is Environment else cls)

    Environment.__init__ = __init__
    if product["sandbox"]:
        Environment.__new__ = __new__
