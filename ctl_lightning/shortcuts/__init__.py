"""Finding the features that predict a label, and telling shortcuts from content. Private, free of torch."""
