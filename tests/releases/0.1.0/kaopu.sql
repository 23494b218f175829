BEGIN TRANSACTION;
CREATE TABLE kaopu_archive (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	owner TEXT NOT NULL, 
	source TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	month TEXT NOT NULL, 
	rows INTEGER NOT NULL, 
	data BLOB NOT NULL
);
INSERT INTO "kaopu_archive" VALUES(1,'guest','kaopu_events','1','2026-08',7,X'789C8D52DB8EDB20107DEF57443CBB2BDFE2D8FB05ED17F4C18EACB13D4E5030B0809BA655FEBD036477DB28555796300C3367CE394CCBB4B2DC712559C2AC33088BDFE00BADE06871178DF49B9559C2994BBDFAFF040ED8FE53DB6649F876F5B649F3324D9FD284AD164D6F814F8CAE9885CBF39251CDAF8EF1A963CFDD2DD4B1A4630E7FB810FBBA11FC3B6EB8DC7C0179F87954EB534C303062C868A679570F33E0380E9043564D439136DB1C201B80EE3A7665FBA4CDA9697EC7C8AD46F6D681711848C9558840C85F1078162A0BBA29EE2A17B4160ED893357F57CE0696C8CB45259A4B895E5FFB2E34FB5C567335E5C32EA49CB88C71830B98D3070DB851A42D0C6A8DC9A4759F041C5C0634147366C5A0A22496E5BD0A35A1E8C19EF03F22AC43FDE6C79652B70F910C6AC13F8A45DB50159F7E345C3BEF9397A64E282DC5F3AAFED38A6F2846B560D42FE01255538F3319A8CE1E34AFD334F54D8472365E9A55A0DF664511B095F0A7BA083EBDAC683D48D95C7D15BA55C7176AEA329FD3F2C6982684C21E58E0ECFAD8B8F5564F46691DDFD71FEDBAD013728BBD53BEE21A1CABC890EAD1ECA19CFE317984455DBCDCA8E2B10938CF3806A1A13B55E8402DC0795FDCF18862BACD869F46EAC8E5E1B5E06DF240DAB39F97C877478C760FF8DAFE75B21EB00E2C328FCAA5E012DF876FFF1B16345495');
INSERT INTO "kaopu_archive" VALUES(2,'pupil','kaopu_events','2','2026-08',9,X'789CED57DB6EDB46107DEF571404F2460BA424DEFC2BA2412CC9A54C885C2ACB6554D530A0B630D2388D8106BD24AD82D6889F8AA62D9A3C3885D37E8C25B97EF22F74664931162BA3B93C146D2C4014393B73383BE7CC90EA29C32C8F459C31455572C12949F184DE8423117010E321859F28E3A9BC8ED9B0C0DF9008A26CBDD7EBD96A5BD555DDB20D476B7735ADA5A94A9153EEE5240E1558520292249B9D0E6D53DF303BA6D9B1CCD0F26D8310CB76FCC837F588F800B9E32A71E82A9BEEAB45B88AEA2A827E206408A7412CA8EBB21DD775217541D3A1C0D34D69907E788587F96FFBF33BF7160F0E16D34FE77B772E4E3E3BFBEAF3C5839FE7D35F66C7FBE7D3E9E9E4E3D9F1EFF3A3678BE9B7A51BF8CC5E1CA065F268F1E5DEECF921F820968A8720638232E141FACB7B9C3F7A383F9A8277EDC46944396501953EAC4812691E923C27FD8691D35B311D499BE00595B684B07E71D97377B72C012780893530FC500BC32E894247B3ECC03234BDED504737822E10A33BAEB2AB6CA93D07186B37181305675E2E08175492263341467001C07519A96B10D86984A6546EC003EDAC86469CA4656242979922AD39187AB0C8966B1571B84E78BF48A18EB95C78E788ACC4CF35F8E8F005BAB6C0EC8F3D5E24B4422879D081876E8307596E2F1B52D6A010CBDE4406DC51C60751928D56805119460378E9E891F016816D5FC5F22A3CCF0A861BD2AE221E33F5080BBD3E27E1950248B390D65CE4C36C40594DC4BB2C8E96DED25120256D1DA0CD6CD086455FDBD27FD7430526A1BA0065AD83E21467C12B62A100685E24A262BD4A3F0A34A36D8476E4F83468DB811D761D4BD74CCB205D338ACC724CBCAC33C60C799C123EDED0AD72DCC5222905F4B2F8680FC9585ADB5ADBDCD0EC0DCD90662CBC07F1039462CB36D44B2546F70FB761E3EA4E2D26EF753285EA8AA214AB1471F816F94BA1A3B912B9B22E53EC91202860E2E366F596B67E8768C2642A59298CD210F9E3181591244723E53CE3B22B71CA2431A3CB16AD1FAA8D16AA76C76164E33ADE49648224D5398FFBDB62394DD4CB388DC67B639C46BBBE39CE6A93BF0E0ED62A4A0AE8F071DDCA0A5C65404A9FE2F0AA329DCC8E7F983FF9FAFC93178B5F0FCFBF7888F367FADDE2F1FD8B938F4AC2699AF1B127E2614D42043CF92418787EA965546442AAA72383ECBD6A64AC08DDAC1E14230E0FD27C659C1BD0CCF65B34F36A235F77C97597FCA7BBE4F21F86D3C97E2DADD3C9DDC593C767873F9D1DDC7E1F747F03D2F8F38FDBF3BDA7F2F9CFFE214F74B8BBF8F1707E746FF6FCFB8B936F566E2A1BD1844674D6BD7353165EF1C60DC966850832F9BAB4F32F648E944511B05D571EF2817F7FD793E07A12FC0F26C12816DBDB34294557BE2B4233C6ACBF441FC4AC5C242C1F510E51D0CB5B7F01EB0D8DBC');
INSERT INTO "kaopu_archive" VALUES(3,'pupil','kaopu_recite_history','2026-08','2026-08',1,X'789C3D90CD4AC34010C7EF3EC69E53D986264DFB2AA594ED6622C16413361BA4885095828A0A8A9F9822C59E0451C44395D6973189E4D45770B68A9799E1BFFFF9D85F87445B02243188CB06187D17035318782414085D295F0580398C5C9D12B632C52C497A21939B5A524CA589EEE43C958C0FFEDE61650C9810AB0AA48CA4B679006E9F71DDEA313F482590EE5AA743E234F603144D6ADA35EAD4A8A51D9C5AA6E53A5EAB0FDC74B8E3365ACD3AB59B166BD89E6713A3DE74AC16351B94AE53DC277D3C6B50AB37B1B91ADF16D3AC1C8EF59571B409028BE2E3A8383C296F4ECBECA0181D2EE7C7DF5767E5CD7391BDE4B3A32ACBBE867BF9ECB398BE95D9DDAF0D3DF9E2542BC3717939CADF27E821065D772C836C48E6EA0FD671BD9229203C094C69A9D335B68917A420104A5BA4418018048F90D206849A6F9BE4B3613E7B2C9EAEABFD45F93AA92E6EF545D97DF970BE9CEF6AF0104672D0537E9C90364EFCE7D7EBE350A22044C60AC88EA11774BB3F1A55BD30');
CREATE TABLE kaopu_blobs (
	stream BIGINT NOT NULL, 
	digest TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (stream, digest)
);
INSERT INTO "kaopu_blobs" VALUES(4,'b730ce615bf991212da5bc25cfac417558a99d8ff1c2e002cd4be3afc57e1eb8','Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. ');
CREATE TABLE kaopu_chats (
	chat TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	title TEXT NOT NULL, 
	turns INTEGER NOT NULL, 
	active INTEGER NOT NULL, 
	position BIGINT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (chat)
);
INSERT INTO "kaopu_chats" VALUES('old','guest','hotel','I live in Hangzhou.',1,1,6,1785902400.0);
INSERT INTO "kaopu_chats" VALUES('33e2eb56366376d7','pupil','recitation','recite
{"attempt":{"text":"床前明月光，疑是地上霜。举头望明月，低头思故乡。","content_id":"静夜思","referen',1,1,16,1785902400.0);
INSERT INTO "kaopu_chats" VALUES('7f6a471b44460eb7','pupil','recitation','recite
{"attempt":{"text":"床前明月光，疑是地上雪。举头望明月，低头思故乡。","content_id":"静夜思","referen',1,1,25,1798862400.0);
INSERT INTO "kaopu_chats" VALUES('trip','guest','hotel','Spend at most 2,000 yuan. Where is the hotel?',2,2,44,1798862400.0);
INSERT INTO "kaopu_chats" VALUES('paid','demo','teller','给王五转 321',1,1,61,1798862400.0);
INSERT INTO "kaopu_chats" VALUES('doubt','demo','teller','给妈妈转 500',1,1,77,1798862400.0);
INSERT INTO "kaopu_chats" VALUES('pending','demo','teller','给张三转 1 万 2',1,1,85,1798862400.0);
CREATE TABLE kaopu_effects (
	"key" TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	name TEXT NOT NULL, 
	resource TEXT NOT NULL, 
	label TEXT NOT NULL, 
	status TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	attention TEXT, 
	note TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "kaopu_effects" VALUES('9c265fa7671f534b25c0479001b71c2a','paid','demo','transfer','payee:2','向王五转账 ¥321','SUCCESS',4,NULL,'',1798862400.0);
INSERT INTO "kaopu_effects" VALUES('87b6b3558cba614e75322e494d9bf8b2','doubt','demo','transfer','payee:5','向妈妈转账 ¥500','SUBMITTED',3,'unsettled','',1798862400.0);
INSERT INTO "kaopu_effects" VALUES('109d8821e19b44305d2c65692176ed7d','pending','demo','transfer','payee:1','向张三转账 ¥12,000','VALIDATED',2,NULL,'',1798862400.0);
CREATE TABLE kaopu_erasures (
	pseudonym TEXT NOT NULL, 
	waiting TEXT, 
	deleted BOOLEAN NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (pseudonym), 
	UNIQUE (waiting)
);
CREATE TABLE kaopu_events (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	stream BIGINT NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	format INTEGER NOT NULL, 
	input TEXT, 
	data TEXT NOT NULL
);
INSERT INTO "kaopu_events" VALUES(17,3,1,1798862400.0,'user_said',1,'call:7f6a471b44460eb7af8373021c7bc2e0','{"id":"call:7f6a471b44460eb7af8373021c7bc2e0","text":"recite\n{\"attempt\":{\"text\":\"床前明月光，疑是地上雪。举头望明月，低头思故乡。\",\"content_id\":\"静夜思\",\"reference\":null,\"passage\":null,\"review\":true,\"language\":null}}","trace":"8d38e17452b66a69d65f1d4ddba5c672"}');
INSERT INTO "kaopu_events" VALUES(18,3,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(19,3,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","calls":[{"name":"recite","arguments":"{\"attempt\":{\"text\":\"床前明月光，疑是地上雪。举头望明月，低头思故乡。\",\"content_id\":\"静夜思\",\"reference\":null,\"passage\":null,\"review\":true,\"language\":null}}","id":"r00001000"}],"by_rule":true}');
INSERT INTO "kaopu_events" VALUES(20,3,4,1798862400.0,'frame_opened',1,NULL,'{"call":"r00001000","workflow":true}');
INSERT INTO "kaopu_events" VALUES(21,3,5,1798862400.0,'workflow_advanced',1,NULL,'{"frame":"r00001000","round":0,"calls":[{"name":"open_and_grade","arguments":"{\"mode\":\"spoken\",\"attempt\":{\"text\":\"床前明月光，疑是地上雪。举头望明月，低头思故乡。\",\"content_id\":\"静夜思\",\"reference\":null,\"passage\":null,\"review\":true,\"language\":null}}","id":"r00001000.1.1"}]}');
INSERT INTO "kaopu_events" VALUES(22,3,6,1798862400.0,'call_started',1,NULL,'{"call":"r00001000.1.1"}');
INSERT INTO "kaopu_events" VALUES(23,3,7,1798862400.0,'call_returned',1,NULL,'{"call":"r00001000.1.1","result":[{"id":"a867a74e989558ce71b4cfcdb789e7e8","content_id":"primary-17","title":"静夜思","day":"2027-01-02","pass_mark":0.85,"language":"zh"},{"attempt_id":"a867a74e989558ce71b4cfcdb789e7e8","status":"graded","content_id":"primary-17","title":"静夜思","mode":"spoken","language":"zh","accuracy":0.95,"pass_mark":0.85,"passed":true,"need_retry":false,"errors":[{"kind":"wrong","expected":"霜","actual":"雪","position":"第2句，第5字","sounds_alike":false,"looks_alike":false,"lines":[2,2],"places":[5,5],"spans":[[10,11]],"label":"","message":"是“霜”，不是“雪”","tip":"把“疑是地上霜”读三遍，读到“霜”时加重语气。","times":1}],"lines":[{"text":"床前明月光","correct":5,"total":5,"right":true},{"text":"疑是地上霜","correct":4,"total":5,"right":false},{"text":"举头望明月","correct":5,"total":5,"right":true},{"text":"低头思故乡","correct":5,"total":5,"right":true}],"fluency":null,"encouragement":"过关啦！再留意这 1 处，就更完美了。","memory_tips":["把“疑是地上霜”读三遍，读到“霜”时加重语气。"],"feedback_by":"template","next_review":"2027-01-24"}],"writes":true}');
INSERT INTO "kaopu_events" VALUES(24,3,8,1798862400.0,'call_returned',1,NULL,'{"call":"r00001000","result":{"attempt_id":"a867a74e989558ce71b4cfcdb789e7e8","status":"graded","content_id":"primary-17","title":"静夜思","mode":"spoken","language":"zh","accuracy":0.95,"pass_mark":0.85,"passed":true,"need_retry":false,"errors":[{"kind":"wrong","expected":"霜","actual":"雪","position":"第2句，第5字","sounds_alike":false,"looks_alike":false,"lines":[2,2],"places":[5,5],"spans":[[10,11]],"label":"","message":"是“霜”，不是“雪”","tip":"把“疑是地上霜”读三遍，读到“霜”时加重语气。","times":1}],"lines":[{"text":"床前明月光","correct":5,"total":5,"right":true},{"text":"疑是地上霜","correct":4,"total":5,"right":false},{"text":"举头望明月","correct":5,"total":5,"right":true},{"text":"低头思故乡","correct":5,"total":5,"right":true}],"fluency":null,"encouragement":"过关啦！再留意这 1 处，就更完美了。","memory_tips":["把“疑是地上霜”读三遍，读到“霜”时加重语气。"],"feedback_by":"template","next_review":"2027-01-24"},"text":"《静夜思》正确率 95%，过关。\n- 第2句，第5字：是“霜”，不是“雪”\n过关啦！再留意这 1 处，就更完美了。\n小窍门：把“疑是地上霜”读三遍，读到“霜”时加重语气。\n下次复习：2027-01-24"}');
INSERT INTO "kaopu_events" VALUES(25,3,9,1798862400.0,'turn_ended',1,NULL,'{"turn":1,"outcome":{"text":"《静夜思》正确率 95%，过关。\n- 第2句，第5字：是“霜”，不是“雪”\n过关啦！再留意这 1 处，就更完美了。\n小窍门：把“疑是地上霜”读三遍，读到“霜”时加重语气。\n下次复习：2027-01-24","effects":[],"output":{"attempt_id":"a867a74e989558ce71b4cfcdb789e7e8","status":"graded","content_id":"primary-17","title":"静夜思","mode":"spoken","language":"zh","accuracy":0.95,"pass_mark":0.85,"passed":true,"need_retry":false,"errors":[{"kind":"wrong","expected":"霜","actual":"雪","position":"第2句，第5字","sounds_alike":false,"looks_alike":false,"lines":[2,2],"places":[5,5],"spans":[[10,11]],"label":"","message":"是“霜”，不是“雪”","tip":"把“疑是地上霜”读三遍，读到“霜”时加重语气。","times":1}],"lines":[{"text":"床前明月光","correct":5,"total":5,"right":true},{"text":"疑是地上霜","correct":4,"total":5,"right":false},{"text":"举头望明月","correct":5,"total":5,"right":true},{"text":"低头思故乡","correct":5,"total":5,"right":true}],"fluency":null,"encouragement":"过关啦！再留意这 1 处，就更完美了。","memory_tips":["把“疑是地上霜”读三遍，读到“霜”时加重语气。"],"feedback_by":"template","next_review":"2027-01-24"},"withheld":"","pending":[],"kind":"answer"}}');
INSERT INTO "kaopu_events" VALUES(26,4,1,1798862400.0,'user_said',1,'say:a741284116c5a0f08b8394ebde9bf02e','{"id":"say:a741284116c5a0f08b8394ebde9bf02e","text":"Spend at most 2,000 yuan. Where is the hotel?","trace":"a741284116c5a0f08b8394ebde9bf02e"}');
INSERT INTO "kaopu_events" VALUES(27,4,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(28,4,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","pinned":[{"id":"1-833eb3e6","kind":"limit","text":"Spend at most 2,000 yuan.","turn":1,"about":""}],"remember":true}');
INSERT INTO "kaopu_events" VALUES(29,4,4,1798862400.0,'model_asked',1,NULL,'{"frame":"t1","step":1}');
INSERT INTO "kaopu_events" VALUES(30,4,5,1798862400.0,'model_replied',1,NULL,'{"frame":"t1","step":1,"model":"scripted","tokens":277,"calls":[{"name":"brochure","arguments":"{}","id":"c00001000"}],"layout":{"window":128000,"slots":{"rules":133,"tools":83,"request":59},"setup":"19842f04","start":0,"left_out":[],"dropped":[],"summarise_to":0}}');
INSERT INTO "kaopu_events" VALUES(31,4,6,1798862400.0,'call_started',1,NULL,'{"call":"c00001000"}');
INSERT INTO "kaopu_events" VALUES(32,4,7,1798862400.0,'call_returned',1,NULL,'{"$blobs":[["b730ce615bf991212da5bc25cfac417558a99d8ff1c2e002cd4be3afc57e1eb8",["result"]]],"call":"c00001000","result":null}');
INSERT INTO "kaopu_events" VALUES(33,4,8,1798862400.0,'model_asked',1,NULL,'{"frame":"t1","step":2}');
INSERT INTO "kaopu_events" VALUES(34,4,9,1798862400.0,'model_replied',1,NULL,'{"frame":"t1","step":2,"model":"scripted","tokens":1110,"text":"It is by the lake.","layout":{"window":128000,"slots":{"rules":133,"tools":83,"request":59,"history":18,"results":810},"setup":"19842f04","start":0,"left_out":[],"dropped":[],"summarise_to":0}}');
INSERT INTO "kaopu_events" VALUES(35,4,10,1798862400.0,'turn_ended',1,NULL,'{"turn":1,"outcome":{"text":"It is by the lake.","effects":[],"output":null,"withheld":"","pending":[],"kind":"answer"}}');
INSERT INTO "kaopu_events" VALUES(36,4,11,1798862400.0,'turns_remembered',1,NULL,'{"turns":[1],"inline":true}');
INSERT INTO "kaopu_events" VALUES(37,4,12,1798862400.0,'user_said',1,'say:144afe03addcc103a8923d135ca97a2a','{"id":"say:144afe03addcc103a8923d135ca97a2a","text":"Book it.","trace":"144afe03addcc103a8923d135ca97a2a"}');
INSERT INTO "kaopu_events" VALUES(38,4,13,1798862400.0,'turn_started',1,NULL,'{"turn":2}');
INSERT INTO "kaopu_events" VALUES(39,4,14,1798862400.0,'message_read',1,NULL,'{"frame":"t2","remember":true}');
INSERT INTO "kaopu_events" VALUES(40,4,15,1798862400.0,'model_asked',1,NULL,'{"frame":"t2","step":3}');
INSERT INTO "kaopu_events" VALUES(41,4,16,1798862400.0,'model_replied',1,NULL,'{"frame":"t2","step":3,"model":"scripted","tokens":1126,"calls":[{"name":"book","arguments":"{}","id":"c00003000"}],"layout":{"window":128000,"slots":{"rules":133,"tools":83,"request":9,"history":89,"results":810},"setup":"19842f04","start":0,"left_out":[],"dropped":[],"summarise_to":0}}');
INSERT INTO "kaopu_events" VALUES(42,4,17,1798862400.0,'call_started',1,NULL,'{"call":"c00003000"}');
INSERT INTO "kaopu_events" VALUES(43,4,18,1798862400.0,'call_asked',1,NULL,'{"call":"c00003000","round":0,"text":"Which room?","options":["single","double"]}');
INSERT INTO "kaopu_events" VALUES(44,4,19,1798862400.0,'turn_paused',1,NULL,'{"turn":2,"outcome":{"text":"Which room?","effects":[],"options":["single","double"],"id":"c00003000-1","fields":{},"kind":"question"}}');
INSERT INTO "kaopu_events" VALUES(45,4,20,1798862400.0,'turns_remembered',1,NULL,'{"turns":[2],"inline":true}');
INSERT INTO "kaopu_events" VALUES(46,5,1,1798862400.0,'user_said',1,'say:0c5de4fdc767bd7d0fdda82e255acf06','{"id":"say:0c5de4fdc767bd7d0fdda82e255acf06","text":"给王五转 321","trace":"268f5c3ec2a3af37ea119df092f0e724"}');
INSERT INTO "kaopu_events" VALUES(47,5,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(48,5,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","calls":[{"name":"transfer","arguments":"{\"payee\":\"王五\",\"amount\":\"321\"}","id":"r00001000"}],"by_rule":true,"remember":true}');
INSERT INTO "kaopu_events" VALUES(49,5,4,1798862400.0,'effect_opened',1,NULL,'{"call":"r00001000","version":1,"key":"9c265fa7671f534b25c0479001b71c2a"}');
INSERT INTO "kaopu_events" VALUES(50,5,5,1798862400.0,'effect_checked',1,NULL,'{"call":"r00001000","round":0,"arguments":{"payee":"王五","amount":"321","currency":"CNY","account":"6688","arrival":"instant","memo":""},"fields":{"payee":{"value":"王五","source":"said"},"amount":{"value":"321","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：王五（尾号 7315）\n金额：¥321\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","label":"向王五转账 ¥321","version":"1","at":1798862400.0,"confirm":true,"resource":"payee:2","bound":{"abroad":null,"receiver":{"id":"payee:2","name":"王五","holder":"王五","number":"9999000000097315","aliases":["Wang Wu"],"country":"CN","attributes":[],"bank":""}}}');
INSERT INTO "kaopu_events" VALUES(51,5,6,1798862400.0,'effect_validated',1,NULL,'{"call":"r00001000","version":2}');
INSERT INTO "kaopu_events" VALUES(52,5,7,1798862400.0,'form_shown',1,NULL,'{"call":"r00001000","form":"9c265fa7671f534b25c0479001b71c2a-1","expires_at":1799467200.0}');
INSERT INTO "kaopu_events" VALUES(53,5,8,1798862400.0,'turn_paused',1,NULL,'{"turn":1,"outcome":{"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：王五（尾号 7315）\n金额：¥321\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","effects":[],"id":"9c265fa7671f534b25c0479001b71c2a-1","effect":"transfer","fields":{"payee":{"value":"王五","source":"said"},"amount":{"value":"321","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"expires_at":1799467200.0,"outstanding":[],"kind":"confirm"}}');
INSERT INTO "kaopu_events" VALUES(54,5,9,1798862400.0,'turns_remembered',1,NULL,'{"turns":[1],"inline":true}');
INSERT INTO "kaopu_events" VALUES(55,5,10,1798862400.0,'form_approved',1,'approve:9c265fa7671f534b25c0479001b71c2a-1','{"id":"approve:9c265fa7671f534b25c0479001b71c2a-1","form":"9c265fa7671f534b25c0479001b71c2a-1","user":"demo"}');
INSERT INTO "kaopu_events" VALUES(56,5,11,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(57,5,12,1798862400.0,'effect_checked',1,NULL,'{"call":"r00001000","round":1,"arguments":{"payee":"王五","amount":"321","currency":"CNY","account":"6688","arrival":"instant","memo":""},"fields":{"payee":{"value":"王五","source":"said"},"amount":{"value":"321","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：王五（尾号 7315）\n金额：¥321\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","label":"向王五转账 ¥321","version":"1","at":1798862400.0,"confirm":true,"resource":"payee:2","bound":{"abroad":null,"receiver":{"id":"payee:2","name":"王五","holder":"王五","number":"9999000000097315","aliases":["Wang Wu"],"country":"CN","attributes":[],"bank":""}}}');
INSERT INTO "kaopu_events" VALUES(58,5,13,1798862400.0,'effect_submitted',1,NULL,'{"call":"r00001000","version":3,"resend_for":77760.0}');
INSERT INTO "kaopu_events" VALUES(59,5,14,1798862400.0,'effect_reported',1,NULL,'{"key":"9c265fa7671f534b25c0479001b71c2a","send":1,"verdict":"done","result":{"reference":"9c265fa7671f534b25c0479001b71c2a","payee":"王五（尾号 7315）","amount":"321","currency":"CNY","account":"6688","arrival":"instant"},"text":"已从尾号 6688 的卡向王五（尾号 7315）转账 ¥321，实时到账。流水号：9c265fa7671f534b25c0479001b71c2a"}');
INSERT INTO "kaopu_events" VALUES(60,5,15,1798862400.0,'effect_succeeded',1,NULL,'{"call":"r00001000","version":4}');
INSERT INTO "kaopu_events" VALUES(61,5,16,1798862400.0,'turn_ended',1,NULL,'{"turn":1,"outcome":{"text":"已从尾号 6688 的卡向王五（尾号 7315）转账 ¥321，实时到账。流水号：9c265fa7671f534b25c0479001b71c2a","effects":[],"output":null,"withheld":"","pending":[],"kind":"answer"}}');
INSERT INTO "kaopu_events" VALUES(62,6,1,1798862400.0,'user_said',1,'say:b685d10091358364abeabfadcc77c50e','{"id":"say:b685d10091358364abeabfadcc77c50e","text":"给妈妈转 500","trace":"b685d10091358364abeabfadcc77c50e"}');
INSERT INTO "kaopu_events" VALUES(63,6,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(64,6,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","calls":[{"name":"transfer","arguments":"{\"payee\":\"妈妈\",\"amount\":\"500\"}","id":"r00001000"}],"by_rule":true,"remember":true}');
INSERT INTO "kaopu_events" VALUES(65,6,4,1798862400.0,'effect_opened',1,NULL,'{"call":"r00001000","version":1,"key":"87b6b3558cba614e75322e494d9bf8b2"}');
INSERT INTO "kaopu_events" VALUES(66,6,5,1798862400.0,'effect_checked',1,NULL,'{"call":"r00001000","round":0,"arguments":{"payee":"妈妈","amount":"500","currency":"CNY","account":"6688","arrival":"instant","memo":"生活费"},"fields":{"payee":{"value":"妈妈","source":"said"},"amount":{"value":"500","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"生活费","source":"default"}},"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：妈妈（赵六，尾号 5209）\n金额：¥500\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：生活费［默认］","label":"向妈妈转账 ¥500","version":"1","at":1798862400.0,"confirm":true,"resource":"payee:5","bound":{"abroad":null,"receiver":{"id":"payee:5","name":"妈妈","holder":"赵六","number":"9999000000025209","aliases":["媽媽","妈","老妈","母亲","Mom","Mum","Mother"],"country":"CN","attributes":[],"bank":""}}}');
INSERT INTO "kaopu_events" VALUES(67,6,6,1798862400.0,'effect_validated',1,NULL,'{"call":"r00001000","version":2}');
INSERT INTO "kaopu_events" VALUES(68,6,7,1798862400.0,'form_shown',1,NULL,'{"call":"r00001000","form":"87b6b3558cba614e75322e494d9bf8b2-1","expires_at":1799467200.0}');
INSERT INTO "kaopu_events" VALUES(69,6,8,1798862400.0,'turn_paused',1,NULL,'{"turn":1,"outcome":{"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：妈妈（赵六，尾号 5209）\n金额：¥500\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：生活费［默认］","effects":[],"id":"87b6b3558cba614e75322e494d9bf8b2-1","effect":"transfer","fields":{"payee":{"value":"妈妈","source":"said"},"amount":{"value":"500","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"生活费","source":"default"}},"expires_at":1799467200.0,"outstanding":[],"kind":"confirm"}}');
INSERT INTO "kaopu_events" VALUES(70,6,9,1798862400.0,'turns_remembered',1,NULL,'{"turns":[1],"inline":true}');
INSERT INTO "kaopu_events" VALUES(71,6,10,1798862400.0,'form_approved',1,'approve:87b6b3558cba614e75322e494d9bf8b2-1','{"id":"approve:87b6b3558cba614e75322e494d9bf8b2-1","form":"87b6b3558cba614e75322e494d9bf8b2-1","user":"demo"}');
INSERT INTO "kaopu_events" VALUES(72,6,11,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(73,6,12,1798862400.0,'effect_checked',1,NULL,'{"call":"r00001000","round":1,"arguments":{"payee":"妈妈","amount":"500","currency":"CNY","account":"6688","arrival":"instant","memo":"生活费"},"fields":{"payee":{"value":"妈妈","source":"said"},"amount":{"value":"500","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"生活费","source":"default"}},"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：妈妈（赵六，尾号 5209）\n金额：¥500\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：生活费［默认］","label":"向妈妈转账 ¥500","version":"1","at":1798862400.0,"confirm":true,"resource":"payee:5","bound":{"abroad":null,"receiver":{"id":"payee:5","name":"妈妈","holder":"赵六","number":"9999000000025209","aliases":["媽媽","妈","老妈","母亲","Mom","Mum","Mother"],"country":"CN","attributes":[],"bank":""}}}');
INSERT INTO "kaopu_events" VALUES(74,6,13,1798862400.0,'effect_submitted',1,NULL,'{"call":"r00001000","version":3,"resend_for":77760.0}');
INSERT INTO "kaopu_events" VALUES(75,6,14,1798862400.0,'effect_reported',1,NULL,'{"key":"87b6b3558cba614e75322e494d9bf8b2","send":1,"verdict":"pending"}');
INSERT INTO "kaopu_events" VALUES(76,6,15,1798862400.0,'effect_flagged',1,NULL,'{"call":"r00001000","attention":"unsettled"}');
INSERT INTO "kaopu_events" VALUES(77,6,16,1798862400.0,'turn_paused',1,NULL,'{"turn":1,"outcome":{"text":"处理中：向妈妈转账 ¥500。结果尚未确定，请不要重复提交。","effects":[],"kind":"unsettled"}}');
INSERT INTO "kaopu_events" VALUES(78,7,1,1798862400.0,'user_said',1,'say:077084680b68277543a075d529b4318d','{"id":"say:077084680b68277543a075d529b4318d","text":"给张三转 1 万 2","trace":"077084680b68277543a075d529b4318d"}');
INSERT INTO "kaopu_events" VALUES(79,7,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(80,7,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","calls":[{"name":"transfer","arguments":"{\"payee\":\"张三\",\"amount\":\"1 万 2\"}","id":"r00001000"}],"by_rule":true,"remember":true}');
INSERT INTO "kaopu_events" VALUES(81,7,4,1798862400.0,'effect_opened',1,NULL,'{"call":"r00001000","version":1,"key":"109d8821e19b44305d2c65692176ed7d"}');
INSERT INTO "kaopu_events" VALUES(82,7,5,1798862400.0,'effect_checked',1,NULL,'{"call":"r00001000","round":0,"arguments":{"payee":"张三","amount":"12000","currency":"CNY","account":"6688","arrival":"instant","memo":""},"fields":{"payee":{"value":"张三","source":"said"},"amount":{"value":"12000","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：张三（尾号 1024）\n金额：¥12,000\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","label":"向张三转账 ¥12,000","version":"1","at":1798862400.0,"confirm":true,"resource":"payee:1","bound":{"abroad":null,"receiver":{"id":"payee:1","name":"张三","holder":"张三","number":"9999000000041024","aliases":["Zhang San"],"country":"CN","attributes":[],"bank":""}}}');
INSERT INTO "kaopu_events" VALUES(83,7,6,1798862400.0,'effect_validated',1,NULL,'{"call":"r00001000","version":2}');
INSERT INTO "kaopu_events" VALUES(84,7,7,1798862400.0,'form_shown',1,NULL,'{"call":"r00001000","form":"109d8821e19b44305d2c65692176ed7d-1","expires_at":1799467200.0}');
INSERT INTO "kaopu_events" VALUES(85,7,8,1798862400.0,'turn_paused',1,NULL,'{"turn":1,"outcome":{"text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：张三（尾号 1024）\n金额：¥12,000\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","effects":[],"id":"109d8821e19b44305d2c65692176ed7d-1","effect":"transfer","fields":{"payee":{"value":"张三","source":"said"},"amount":{"value":"12000","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"expires_at":1799467200.0,"outstanding":[],"kind":"confirm"}}');
INSERT INTO "kaopu_events" VALUES(86,7,9,1798862400.0,'turns_remembered',1,NULL,'{"turns":[1],"inline":true}');
INSERT INTO "kaopu_events" VALUES(87,8,1,1798862400.0,'user_said',1,'say:m1','{"id":"say:m1","text":"Read me the brochure.","trace":"302bdc60ed38343c89ca835d524f5a8d"}');
INSERT INTO "kaopu_events" VALUES(88,8,2,1798862400.0,'turn_started',1,NULL,'{"turn":1}');
INSERT INTO "kaopu_events" VALUES(89,8,3,1798862400.0,'message_read',1,NULL,'{"frame":"t1","remember":true}');
INSERT INTO "kaopu_events" VALUES(90,8,4,1798862400.0,'model_asked',1,NULL,'{"frame":"t1","step":1}');
INSERT INTO "kaopu_events" VALUES(91,8,5,1798862400.0,'model_replied',1,NULL,'{"frame":"t1","step":1,"model":"scripted","tokens":266,"calls":[{"name":"brochure","arguments":"{}","id":"c00001000"}],"layout":{"window":128000,"slots":{"rules":133,"tools":83,"request":48},"setup":"19842f04","start":0,"left_out":[],"dropped":[],"summarise_to":0}}');
INSERT INTO "kaopu_events" VALUES(92,8,6,1798862400.0,'call_started',1,NULL,'{"call":"c00001000"}');
CREATE TABLE kaopu_followers (
	name TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "kaopu_followers" VALUES('kaopu.server',86);
CREATE TABLE kaopu_memories (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	owner TEXT NOT NULL, 
	origin TEXT, 
	at DOUBLE NOT NULL, 
	type TEXT NOT NULL, 
	data TEXT NOT NULL
);
INSERT INTO "kaopu_memories" VALUES(1,'guest','["old", 1, ""]',1785902400.0,'episode','{"text":"I live in Hangzhou.","source":"user","speaker":"user","chat":"old","turn":1}');
INSERT INTO "kaopu_memories" VALUES(2,'guest',NULL,1785902400.0,'stated','{"text":"I live in Hangzhou","key":"home","value":"Hangzhou","negated":false,"source":"user","confidence":1.0,"type":"fact","needs":1,"expires":null,"many":false,"identity":"hangzhou","chat":"old","turn":1,"occasion":"[\"old\", 1, \"\"]"}');
INSERT INTO "kaopu_memories" VALUES(3,'guest','["old", 1, "reply"]',1785902400.0,'episode','{"text":"Welcome.","source":"assistant","speaker":"assistant","chat":"old","turn":1,"clean":true}');
INSERT INTO "kaopu_memories" VALUES(4,'guest','["trip", 1, ""]',1798862400.0,'episode','{"text":"Spend at most 2,000 yuan. Where is the hotel?","source":"user","speaker":"user","chat":"trip","turn":1}');
INSERT INTO "kaopu_memories" VALUES(5,'guest',NULL,1798862400.0,'episode','{"text":"Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. Quiet rooms by the lake. ","source":"tool","speaker":"brochure","chat":"trip","turn":1,"clean":true}');
INSERT INTO "kaopu_memories" VALUES(6,'guest','["trip", 1, "reply"]',1798862400.0,'episode','{"text":"It is by the lake.","source":"assistant","speaker":"assistant","chat":"trip","turn":1,"clean":true}');
INSERT INTO "kaopu_memories" VALUES(7,'guest','["trip", 2, ""]',1798862400.0,'episode','{"text":"Book it.","source":"user","speaker":"user","chat":"trip","turn":2}');
INSERT INTO "kaopu_memories" VALUES(8,'guest','["trip", 2, "reply"]',1798862400.0,'episode','{"text":"Which room?","source":"assistant","speaker":"assistant","chat":"trip","turn":2,"clean":true}');
INSERT INTO "kaopu_memories" VALUES(9,'demo','["paid", 1, ""]',1798862400.0,'episode','{"text":"给王五转 321","source":"user","speaker":"user","chat":"paid","turn":1}');
INSERT INTO "kaopu_memories" VALUES(10,'demo','["doubt", 1, ""]',1798862400.0,'episode','{"text":"给妈妈转 500","source":"user","speaker":"user","chat":"doubt","turn":1}');
INSERT INTO "kaopu_memories" VALUES(11,'demo','["pending", 1, ""]',1798862400.0,'episode','{"text":"给张三转 1 万 2","source":"user","speaker":"user","chat":"pending","turn":1}');
CREATE TABLE kaopu_recite_advice (
	owner TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (owner, "key")
);
CREATE TABLE kaopu_recite_error_pattern (
	owner TEXT NOT NULL, 
	content TEXT NOT NULL, 
	pattern TEXT NOT NULL, 
	title TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	position TEXT NOT NULL, 
	expected TEXT NOT NULL, 
	actual TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	tip TEXT NOT NULL, 
	tip_by_model BOOLEAN NOT NULL, 
	overcome BOOLEAN NOT NULL, 
	first_day DATE NOT NULL, 
	last_day DATE NOT NULL, 
	PRIMARY KEY (owner, content, pattern)
);
INSERT INTO "kaopu_recite_error_pattern" VALUES('pupil','primary-17','9fb705ae4ba675bd','静夜思','spoken','wrong','第2句，第5字','霜','雪',1,'把“疑是地上霜”读三遍，读到“霜”时加重语气。',0,0,'2027-01-02','2027-01-02');
CREATE TABLE kaopu_recite_families (
	owner TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	timezone TEXT, 
	pass_mark DOUBLE, 
	PRIMARY KEY (owner), 
	UNIQUE ("key")
);
CREATE TABLE kaopu_recite_groups (
	name TEXT NOT NULL, 
	pass_mark DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE kaopu_recite_history (
	owner TEXT NOT NULL, 
	day DATE NOT NULL, 
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	content TEXT NOT NULL, 
	title TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	said TEXT NOT NULL, 
	pass_mark DOUBLE NOT NULL, 
	status TEXT NOT NULL, 
	accuracy DOUBLE, 
	passed BOOLEAN, 
	planned TEXT, 
	errors JSON, 
	feedback JSON, 
	failure TEXT, 
	PRIMARY KEY (owner, day, id)
);
INSERT INTO "kaopu_recite_history" VALUES('pupil','2027-01-02','a867a74e989558ce71b4cfcdb789e7e8',1798862400.0,'primary-17','静夜思','spoken','床前明月光，疑是地上雪。举头望明月，低头思故乡。',0.85,'graded',0.95,1,'lengthened','[{"kind": "wrong", "expected": "\u971c", "actual": "\u96ea", "position": "\u7b2c2\u53e5\uff0c\u7b2c5\u5b57", "sounds_alike": false, "looks_alike": false, "lines": [2, 2], "places": [5, 5], "spans": [[10, 11]], "label": "", "message": "\u662f\u201c\u971c\u201d\uff0c\u4e0d\u662f\u201c\u96ea\u201d", "tip": "\u628a\u201c\u7591\u662f\u5730\u4e0a\u971c\u201d\u8bfb\u4e09\u904d\uff0c\u8bfb\u5230\u201c\u971c\u201d\u65f6\u52a0\u91cd\u8bed\u6c14\u3002", "times": 1}]','{"fluency": null, "encouragement": "\u8fc7\u5173\u5566\uff01\u518d\u7559\u610f\u8fd9 1 \u5904\uff0c\u5c31\u66f4\u5b8c\u7f8e\u4e86\u3002", "memory_tips": ["\u628a\u201c\u7591\u662f\u5730\u4e0a\u971c\u201d\u8bfb\u4e09\u904d\uff0c\u8bfb\u5230\u201c\u971c\u201d\u65f6\u52a0\u91cd\u8bed\u6c14\u3002"], "feedback_by": "template"}',NULL);
CREATE TABLE kaopu_recite_pupils (
	owner TEXT NOT NULL, 
	family TEXT, 
	name TEXT, 
	"group" TEXT, 
	pass_mark DOUBLE, 
	PRIMARY KEY (owner)
);
CREATE TABLE kaopu_recite_report (
	owner TEXT NOT NULL, 
	type TEXT NOT NULL, 
	date DATE NOT NULL, 
	made_on DATE NOT NULL, 
	version TEXT NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (owner, type, date)
);
CREATE TABLE kaopu_recite_review_schedule (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	content TEXT NOT NULL, 
	title TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	status TEXT NOT NULL, 
	next_review DATE NOT NULL, 
	days INTEGER NOT NULL, 
	reviews INTEGER NOT NULL, 
	passes INTEGER NOT NULL, 
	accuracy_sum DOUBLE NOT NULL, 
	card JSON NOT NULL, 
	pass_mark DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kaopu_recite_review_schedule" VALUES('fc0525d8f9bec28c8d49710675a46ff6','pupil','primary-17','静夜思','spoken','pending','2027-01-24',22,1,1,0.95,'{"card_id": 1, "state": 2, "step": null, "stability": 55.474586089186204, "difficulty": 2.111214235785395, "due": "2027-01-24T12:00:00+00:00", "last_review": "2027-01-02T12:00:00+00:00"}',0.85);
CREATE TABLE kaopu_recite_texts (
	owner TEXT NOT NULL, 
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	data JSON NOT NULL, 
	PRIMARY KEY (owner, id)
);
CREATE TABLE kaopu_recite_versions (
	owner TEXT NOT NULL, 
	version TEXT NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "kaopu_recite_versions" VALUES('pupil','2840d8a935e2b49eb504f9e7');
CREATE TABLE kaopu_requests (
	"key" TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	seed TEXT NOT NULL, 
	held_until DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	status INTEGER, 
	headers TEXT, 
	body BLOB, 
	PRIMARY KEY ("key")
);
INSERT INTO "kaopu_requests" VALUES('b84f7eb13e0867c6e666353539398260','demo','96e32125bed634d5f95d0d86d8e34bb2','0c5de4fdc767bd7d0fdda82e255acf06',1798862406.0,1798948800.0,202,'[["content-length", "63"], ["content-type", "application/json"]]',X'7B227461736B5F6964223A223131306336396132633966633433653663623363393337396438616636383163222C22636861745F6964223A2270616964227D');
CREATE TABLE kaopu_runs (
	position INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	words TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	trace TEXT NOT NULL, 
	request TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	resumed_at DOUBLE NOT NULL, 
	duration DOUBLE NOT NULL, 
	model_calls INTEGER NOT NULL, 
	faults INTEGER NOT NULL, 
	tokens BIGINT NOT NULL, 
	cost TEXT, 
	PRIMARY KEY (position)
);
INSERT INTO "kaopu_runs" VALUES(1,'answer','hotel','guest
old
9df78bfaeccba2a16db30952aa1badf7
i live in hangzhou.
welcome.','guest','old',1,'9df78bfaeccba2a16db30952aa1badf7','I live in Hangzhou.','Welcome.',1785902400.0,1785902400.0,0.0,1,0,268,NULL);
INSERT INTO "kaopu_runs" VALUES(8,'answer','recitation','pupil
33e2eb56366376d7
5bd0dd4afd9078c750129e915c440019
recite
{"attempt":{"text":"床前明月光，疑是地上霜。举头望明月，低头思故乡。","content_id":"静夜思","reference":null,"passage":null,"review":true,"language":null}}
《静夜思》正确率 100%，过关。
一个字都没错，真棒！
下次复习：2026-08-06','pupil','33e2eb56366376d7',1,'5bd0dd4afd9078c750129e915c440019','recite
{"attempt":{"text":"床前明月光，疑是地上霜。举头望明月，低头思故乡。","content_id":"静夜思","reference":null,"passage":null,"review":true,"language":null}}','《静夜思》正确率 100%，过关。
一个字都没错，真棒！
下次复习：2026-08-06',1785902400.0,1785902400.0,0.0,0,0,0,'0');
INSERT INTO "kaopu_runs" VALUES(17,'answer','recitation','pupil
7f6a471b44460eb7
8d38e17452b66a69d65f1d4ddba5c672
recite
{"attempt":{"text":"床前明月光，疑是地上雪。举头望明月，低头思故乡。","content_id":"静夜思","reference":null,"passage":null,"review":true,"language":null}}
《静夜思》正确率 95%，过关。
- 第2句，第5字：是“霜”，不是“雪”
过关啦！再留意这 1 处，就更完美了。
小窍门：把“疑是地上霜”读三遍，读到“霜”时加重语气。
下次复习：2027-01-24','pupil','7f6a471b44460eb7',1,'8d38e17452b66a69d65f1d4ddba5c672','recite
{"attempt":{"text":"床前明月光，疑是地上雪。举头望明月，低头思故乡。","content_id":"静夜思","reference":null,"passage":null,"review":true,"language":null}}','《静夜思》正确率 95%，过关。
- 第2句，第5字：是“霜”，不是“雪”
过关啦！再留意这 1 处，就更完美了。
小窍门：把“疑是地上霜”读三遍，读到“霜”时加重语气。
下次复习：2027-01-24',1798862400.0,1798862400.0,0.0,0,0,0,'0');
INSERT INTO "kaopu_runs" VALUES(26,'answer','hotel','guest
trip
a741284116c5a0f08b8394ebde9bf02e
spend at most 2,000 yuan. where is the hotel?
brochure
it is by the lake.','guest','trip',1,'a741284116c5a0f08b8394ebde9bf02e','Spend at most 2,000 yuan. Where is the hotel?','It is by the lake.',1798862400.0,1798862400.0,0.0,2,0,1387,NULL);
INSERT INTO "kaopu_runs" VALUES(37,'question','hotel','guest
trip
144afe03addcc103a8923d135ca97a2a
book it.
which room?','guest','trip',2,'144afe03addcc103a8923d135ca97a2a','Book it.','Which room?',1798862400.0,1798862400.0,0.0,1,0,1126,NULL);
INSERT INTO "kaopu_runs" VALUES(46,'answer','teller','demo
paid
268f5c3ec2a3af37ea119df092f0e724
给王五转 321
transfer
请确认这笔转账（沙盒环境，不涉及真实资金）。
收款人：王五（尾号 7315）
金额：¥321
币种：cny［默认］
付款卡：尾号 6688［默认］
到账方式：实时到账［默认］
备注：无［默认］
已从尾号 6688 的卡向王五（尾号 7315）转账 ¥321，实时到账。流水号：9c265fa7671f534b25c0479001b71c2a','demo','paid',1,'268f5c3ec2a3af37ea119df092f0e724','给王五转 321','已从尾号 6688 的卡向王五（尾号 7315）转账 ¥321，实时到账。流水号：9c265fa7671f534b25c0479001b71c2a',1798862400.0,1798862400.0,0.0,0,0,0,'0');
INSERT INTO "kaopu_runs" VALUES(62,'unsettled','teller','demo
doubt
b685d10091358364abeabfadcc77c50e
给妈妈转 500
transfer
请确认这笔转账（沙盒环境，不涉及真实资金）。
收款人：妈妈（赵六，尾号 5209）
金额：¥500
币种：cny［默认］
付款卡：尾号 6688［默认］
到账方式：实时到账［默认］
备注：生活费［默认］
处理中：向妈妈转账 ¥500。结果尚未确定，请不要重复提交。','demo','doubt',1,'b685d10091358364abeabfadcc77c50e','给妈妈转 500','处理中：向妈妈转账 ¥500。结果尚未确定，请不要重复提交。',1798862400.0,1798862400.0,0.0,0,0,0,'0');
INSERT INTO "kaopu_runs" VALUES(78,'confirm','teller','demo
pending
077084680b68277543a075d529b4318d
给张三转 1 万 2
transfer
请确认这笔转账（沙盒环境，不涉及真实资金）。
收款人：张三（尾号 1024）
金额：¥12,000
币种：cny［默认］
付款卡：尾号 6688［默认］
到账方式：实时到账［默认］
备注：无［默认］','demo','pending',1,'077084680b68277543a075d529b4318d','给张三转 1 万 2','请确认这笔转账（沙盒环境，不涉及真实资金）。
收款人：张三（尾号 1024）
金额：¥12,000
币种：CNY［默认］
付款卡：尾号 6688［默认］
到账方式：实时到账［默认］
备注：无［默认］',1798862400.0,1798862400.0,0.0,0,0,0,'0');
CREATE TABLE kaopu_streams (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	head INTEGER NOT NULL, 
	holder TEXT, 
	due_at DOUBLE, 
	UNIQUE (name)
);
INSERT INTO "kaopu_streams" VALUES(1,'old','guest','hotel',7,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(2,'33e2eb56366376d7','pupil','recitation',9,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(3,'7f6a471b44460eb7','pupil','recitation',9,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(4,'trip','guest','hotel',20,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(5,'paid','demo','teller',16,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(6,'doubt','demo','teller',16,NULL,1798862401.0);
INSERT INTO "kaopu_streams" VALUES(7,'pending','demo','teller',9,NULL,NULL);
INSERT INTO "kaopu_streams" VALUES(8,'cut','guest','hotel',6,'7c060f1b69112625',1798862406.0);
CREATE TABLE kaopu_tasks (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	input TEXT NOT NULL, 
	status TEXT NOT NULL, 
	result TEXT, 
	at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "kaopu_tasks" VALUES('110c69a2c9fc43e6cb3c9379d8af681c','demo','teller','paid','say:0c5de4fdc767bd7d0fdda82e255acf06','succeeded','{"kind":"confirm","text":"请确认这笔转账（沙盒环境，不涉及真实资金）。\n收款人：王五（尾号 7315）\n金额：¥321\n币种：CNY［默认］\n付款卡：尾号 6688［默认］\n到账方式：实时到账［默认］\n备注：无［默认］","chat_id":"paid","form":{"id":"9c265fa7671f534b25c0479001b71c2a-1","effect":"transfer","fields":{"payee":{"value":"王五","source":"said"},"amount":{"value":"321","source":"said"},"currency":{"value":"CNY","source":"default"},"account":{"value":"6688","source":"default"},"arrival":{"value":"instant","source":"default"},"memo":{"value":"","source":"default"}},"expires_at":1799467200.0,"outstanding":[],"parameters":{"type":"object","properties":{"payee":{"type":"string","description":"Who is to be paid, as the user named them."},"amount":{"type":"string","description":"In the user''s own words: 1万2, \"200 yuan\". Do not convert it."},"currency":{"type":"string","description":"An ISO 4217 code, if the user named the currency apart from the amount."},"account":{"type":"string","description":"The name or the last four digits of the card to pay from, if the user chose one."},"arrival":{"type":"string","description":"When the payee gets the money, if the user said.","enum":["instant","two_hours","next_day"]},"memo":{"type":"string","description":"A note for the payee, if the user gave one."}},"additionalProperties":false}},"effects":[{"key":"9c265fa7671f534b25c0479001b71c2a","name":"transfer","status":"VALIDATED","arguments":{"payee":"王五","amount":"321","currency":"CNY","account":"6688","arrival":"instant","memo":""},"result":null,"code":""}]}',1798862400.0,1798948800.0);
CREATE TABLE kaopu_teller_bills (
	id TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	transfer TEXT, 
	number TEXT NOT NULL, 
	facts TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE kaopu_teller_decisions (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	verdict TEXT NOT NULL, 
	rule TEXT NOT NULL, 
	version TEXT NOT NULL, 
	inputs TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kaopu_teller_decisions" VALUES(1,'9c265fa7671f534b25c0479001b71c2a','demo',1798862400.0,'allow','none','sample-1+a7130cbc','{"payee": "payee:2", "listed": "", "to_country": "CN", "attributes": [], "from_country": "CN", "card_attributes": [], "currency": "CNY", "amount": "321", "value": "321", "card_limit": "50000", "first": false, "today": "0.00", "recent": 0, "near_threshold": 0, "base": "CNY"}');
INSERT INTO "kaopu_teller_decisions" VALUES(2,'87b6b3558cba614e75322e494d9bf8b2','demo',1798862400.0,'allow','none','sample-1+a7130cbc','{"payee": "payee:5", "listed": "", "to_country": "CN", "attributes": [], "from_country": "CN", "card_attributes": [], "currency": "CNY", "amount": "500", "value": "500", "card_limit": "50000", "first": false, "today": "321.00", "recent": 1, "near_threshold": 0, "base": "CNY"}');
CREATE TABLE kaopu_teller_handoffs (
	"key" TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE kaopu_teller_locks (
	owner TEXT NOT NULL, 
	taken BIGINT NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "kaopu_teller_locks" VALUES('demo',2);
CREATE TABLE kaopu_teller_transfers (
	"key" TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	payee TEXT NOT NULL, 
	cents BIGINT NOT NULL, 
	currency TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	paid_at DOUBLE, 
	PRIMARY KEY ("key")
);
INSERT INTO "kaopu_teller_transfers" VALUES('9c265fa7671f534b25c0479001b71c2a','demo','payee:2',32100,'CNY',32100,1798862400.0,1798862400.0);
INSERT INTO "kaopu_teller_transfers" VALUES('87b6b3558cba614e75322e494d9bf8b2','demo','payee:5',50000,'CNY',50000,1798862400.0,NULL);
CREATE TABLE kaopu_vectors (
	owner TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (owner, "key")
);
CREATE TABLE kaopu_version (version INTEGER NOT NULL);
INSERT INTO "kaopu_version" VALUES(1);
INSERT INTO "kaopu_version" VALUES(2);
INSERT INTO "kaopu_version" VALUES(3);
INSERT INTO "kaopu_version" VALUES(4);
INSERT INTO "kaopu_version" VALUES(5);
INSERT INTO "kaopu_version" VALUES(6);
INSERT INTO "kaopu_version" VALUES(7);
INSERT INTO "kaopu_version" VALUES(8);
INSERT INTO "kaopu_version" VALUES(9);
CREATE INDEX ix_kaopu_streams_owner ON kaopu_streams (owner);
CREATE INDEX kaopu_streams_due ON kaopu_streams (due_at) WHERE due_at IS NOT NULL;
CREATE UNIQUE INDEX kaopu_events_seq ON kaopu_events (stream, seq);
CREATE UNIQUE INDEX kaopu_events_input ON kaopu_events (stream, input) WHERE input IS NOT NULL;
CREATE INDEX kaopu_effects_owner ON kaopu_effects (owner, status, name, resource);
CREATE INDEX kaopu_effects_attention ON kaopu_effects (attention) WHERE attention IS NOT NULL;
CREATE INDEX kaopu_memories_owner ON kaopu_memories (owner, position);
CREATE UNIQUE INDEX kaopu_memories_origin ON kaopu_memories (owner, origin);
CREATE INDEX ix_kaopu_requests_expires_at ON kaopu_requests (expires_at);
CREATE INDEX ix_kaopu_requests_owner ON kaopu_requests (owner);
CREATE INDEX ix_kaopu_tasks_owner ON kaopu_tasks (owner);
CREATE INDEX ix_kaopu_tasks_expires_at ON kaopu_tasks (expires_at);
CREATE INDEX kaopu_chats_owner ON kaopu_chats (owner, position);
CREATE INDEX kaopu_runs_owner ON kaopu_runs (owner, position);
CREATE UNIQUE INDEX kaopu_runs_turn ON kaopu_runs (chat, turn);
CREATE INDEX kaopu_teller_transfers_owner ON kaopu_teller_transfers (owner, at);
CREATE INDEX kaopu_teller_transfers_at ON kaopu_teller_transfers (at);
CREATE INDEX kaopu_teller_decisions_key ON kaopu_teller_decisions ("key");
CREATE INDEX kaopu_teller_decisions_owner ON kaopu_teller_decisions (owner);
CREATE INDEX ix_kaopu_teller_handoffs_owner ON kaopu_teller_handoffs (owner);
CREATE UNIQUE INDEX kaopu_recite_review_active ON kaopu_recite_review_schedule (owner, content) WHERE status = 'pending';
CREATE INDEX kaopu_recite_review_due ON kaopu_recite_review_schedule (owner, status, next_review);
CREATE INDEX ix_kaopu_recite_pupils_family ON kaopu_recite_pupils (family);
CREATE INDEX kaopu_teller_bills_owner ON kaopu_teller_bills (owner, number);
CREATE INDEX kaopu_archive_key ON kaopu_archive (owner, source, "key");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('kaopu_streams',8);
INSERT INTO "sqlite_sequence" VALUES('kaopu_events',92);
INSERT INTO "sqlite_sequence" VALUES('kaopu_memories',11);
INSERT INTO "sqlite_sequence" VALUES('kaopu_archive',3);
COMMIT;
