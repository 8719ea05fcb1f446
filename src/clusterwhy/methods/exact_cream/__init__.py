"""ExACT and CREAM: clusters as boxes within boxes."""
