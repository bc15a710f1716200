"""The encoder of codes' and concepts' names: MiniLM with small trained updates."""
