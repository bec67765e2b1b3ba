"""What the lessons need besides the algorithms: panels, explorers and exercise checks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
