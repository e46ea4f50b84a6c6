"""The Gymnasium environments: the single one, the vector one, their books and their rendering."""
