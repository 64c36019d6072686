"""The library behind lsum: documents, training, decoding and scores. It never imports Ray."""
