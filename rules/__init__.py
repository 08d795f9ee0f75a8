"""The bundled rule bases."""
