export function failureOf(explore) {
  try {
    explore();
  } catch (error) {
    return error;
  }
}
