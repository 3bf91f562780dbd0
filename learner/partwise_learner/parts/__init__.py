"""What the object is made of: a Fuzzy ART network a scale, and the parts that their nodes agree on."""
