"""The method with no model: the source's own sentences, as plain as rules can make them."""
