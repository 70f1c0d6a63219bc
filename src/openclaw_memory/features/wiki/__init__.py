"""Wiki.js as the knowledge base."""
