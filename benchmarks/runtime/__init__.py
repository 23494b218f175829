"""What the runtime costs, side by side with LangGraph, the OpenAI Agents SDK and Agno."""
