"""The parts that methods and datamodules are made of. Private, but for what those two export."""
