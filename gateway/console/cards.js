import { Approval } from "./approval.js";
import { Doubt } from "./doubt.js";
import { Question } from "./question.js";

// cards holds the kinds of callback that a person answers. The application answers the others.
export const cards = new Map([["approval", Approval], ["doubt", Doubt], ["question", Question]]);
