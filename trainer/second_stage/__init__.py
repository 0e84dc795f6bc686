"""Learn the trees that order S's candidates, and decide which intents get them."""
