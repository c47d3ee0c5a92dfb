"""How good an agent is: matches, their statistics, and errors against perfect play."""
