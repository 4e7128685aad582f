// Your own workflows go here too.
export { turnchartConversation } from 'turnchart/temporal/workflow';
