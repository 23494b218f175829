"""Texts: the curriculum, their pinyin, and the files that parents bring."""
