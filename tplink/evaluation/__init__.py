"""How well indices find links that were held out."""
