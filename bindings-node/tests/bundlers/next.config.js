// It holds only the files that Next.js finds to be needed. Nothing here is for cedargate's sake.
export default { output: "standalone" };
