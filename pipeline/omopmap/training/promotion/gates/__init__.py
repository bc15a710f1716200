"""How each kind of challenger is measured against its champion."""
