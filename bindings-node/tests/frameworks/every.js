// The frameworks, in the order of the support table's columns. Each `name` is a driver in this folder.

export const FRAMEWORKS = [
  { name: "ai", title: "AI SDK 7", packages: ["ai"], node: 22 },
  { name: "ai6", title: "AI SDK 6", packages: ["ai6"], node: 20 },
  {
    name: "langchain",
    title: "LangChain",
    packages: ["langchain", "@langchain/core", "@langchain/langgraph"],
    node: 20,
  },
  { name: "openai-agents", title: "OpenAI Agents", packages: ["@openai/agents"], node: 20 },
  { name: "strands", title: "Strands", packages: ["@strands-agents/sdk"], node: 22 },
  { name: "adk", title: "ADK", packages: ["@google/adk"], node: 20 },
  { name: "mastra", title: "Mastra", packages: ["@mastra/core"], node: 22 },
  { name: "functions", title: "Functions", packages: [], node: 20 },
];
